from __future__ import annotations

import sys
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag._specs.targets import make_spec
from shapediag._specs.tasks import ask_for_verdict
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, PythonOption, ServerOption, read_input
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.json import to_dict
from shapediag.render.repairs import verification_text


def command(
    words: running.Words = None,
    module: running.Module = None,
    patch: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.diff", help="The change, as a unified diff; - reads it from standard input."
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="GIT_REF", help="The change is from that commit to the files as they are."),
    ] = None,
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
) -> None:
    """Say whether a change repairs a program and keeps its results, at other sizes and with other data too.

    TARGET is as for `trace`. The changed program is compared with the unchanged one in eager mode, and
    your files stay as they are. The status is 0 only if the verdict is `verified`.
    """
    target, options = running.target_of(locals())
    spec = make_spec(target, options)
    ask_for_verdict(spec, read_input(patch, "a patch") if patch == "-" else patch, since)
    with Client(server) as client, Monitor(sys.stderr) as monitor:
        job = client._submit(spec, options)
        with running.cancelled_by_signals(job) as signals:
            found = job._ended(monitor).verification
    if output_format is Format.json:
        _output.print_json(to_dict(found))
    else:
        _output.print_text(verification_text(found))
    raise typer.Exit(128 + signals[0] if signals else int(found.verdict != "verified"))
