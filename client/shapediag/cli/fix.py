from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag._api.diffs import diff_of
from shapediag._patch.applying import write_changes
from shapediag._specs.targets import make_spec
from shapediag._specs.tasks import ask_for_fix
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, PythonOption, ServerOption
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.json import to_dict
from shapediag.render.repairs import repair_text
from shapediag.render.terminal import short_path
from shapediag_proto.errors import Error
from shapediag_proto.v1 import repair_pb2


def command(
    words: running.Words = None,
    module: running.Module = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the fix to your files.")] = False,
    unsafe: Annotated[
        bool, typer.Option("--unsafe", help="Allow a fix that loses inputs. The loss is stated.")
    ] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the diff here.")] = None,
    max_trials: Annotated[
        int | None, typer.Option(metavar="N", help="Try at most this many edits. By default 200.")
    ] = None,
    general_only: Annotated[bool, typer.Option(envvar="SHAPEDIAG_GENERAL_ONLY", hidden=True)] = False,
    inputs: running.Inputs = None,
    dynamic: running.Dynamic = None,
    backend: running.Backend = None,
    device: running.Device = None,
    simulate: running.Simulate = None,
    training: running.Training = False,
    export: running.Export = False,
    timeout: running.Timeout = None,
    memory_limit: running.MemoryLimit = None,
    python: PythonOption = None,
    server: ServerOption = None,
    include: running.Include = None,
    allow_network: running.AllowNetwork = False,
    unconfined: running.Unconfined = False,
    output_format: FormatOption = Format.text,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every edit that was tried.")] = False,
) -> None:
    """Find a change that repairs a program's shape problems, and check it against eager mode.

    TARGET is as for `trace`. It is run again, confined, and edits are tried there. Your files change
    only with --apply. The status is 1 if the program fails and no fix was found, or could not be judged.
    """
    target, options = running.target_of(locals())
    spec = make_spec(target, options)
    ask_for_fix(spec, unsafe, max_trials)
    spec.fix.general_only = general_only
    if output:
        _check_place(output)
    with Client(server) as client, Monitor(sys.stderr) as monitor:
        job = client._submit(spec, options)
        with running.cancelled_by_signals(job) as signals:
            ended = job._ended(monitor)
        trace = client.download(ended.trace_id).path
    repair, refusal = ended.repair, None
    changes = [each for fix in repair.fixes for each in fix.files]
    diff = diff_of(changes)
    try:
        if output and changes:
            output.write_bytes(diff.content)
        if apply and not signals:
            write_changes(changes)
    except (Error, OSError) as error:
        refusal = error if isinstance(error, Error) else Error.from_os(f"write {output}", error)
    applied = bool(apply and changes and not signals and not refusal)
    if output_format is Format.json:
        _output.print_json({"trace": str(trace), **_document(repair), "applied": applied})
    else:
        _output.print_text(repair_text(repair, verbose=verbose))
        if changes and not refusal:
            names = ", ".join(short_path(each.path) for each in changes)
            _output.print_text(
                f"applied to {names}" if applied else "nothing was changed; --apply writes this fix"
            )
            if output and diff.folder != Path.cwd():
                _output.print_text(
                    f"run `git apply` in {diff.folder}, since the paths in {output} start there"
                )
    if refusal:
        raise refusal
    if signals:
        raise typer.Exit(128 + signals[0])
    fails = any(each.severity == "error" for each in repair.remaining)
    raise typer.Exit(int(fails or (repair.before.outcome != "ok" and not repair.fixes)))


def _check_place(output: Path) -> None:
    """Before any work is done."""
    try:
        if not output.parent.is_dir():
            raise Error(f"cannot write {output}: there is no folder {output.parent}", "NOT_FOUND")
        if output.exists() and output.read_bytes()[:4] not in (b"", b"--- ", b"diff"):
            raise Error(f"{output} exists and is not a diff, so it will not be overwritten")
    except OSError as error:
        raise Error.from_os(f"write {output}", error) from None


def _document(repair: repair_pb2.Repair) -> dict[str, object]:
    shown = repair_pb2.Repair()
    shown.CopyFrom(repair)
    additions = []
    for fix in (*shown.fixes, *shown.withheld):
        diff = diff_of(fix.files)
        fix.diff = diff.content.decode(errors="replace")
        additions.append({"files": [each.path for each in fix.files], "diff_folder": str(diff.folder)})
        del fix.files[:]
    document = to_dict(shown)
    for fix, own in zip([*document["fixes"], *document["withheld"]], additions, strict=True):
        fix.update(own)
    return document
