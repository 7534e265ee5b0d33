from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag._api.reproducing import ask_for_reproducer, write_reproducer
from shapediag._specs.targets import make_spec
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, ServerOption
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.json import to_dict
from shapediag.render.reproducers import reproducer_text


def command(
    words: running.Words = None,
    module: running.Module = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.py", help="Where to write the script.")
    ] = Path("repro.py"),
    finding: Annotated[
        str | None, typer.Option(metavar="ID", help="The finding to reproduce; by default the first.")
    ] = None,
    issue: Annotated[
        Path | None, typer.Option(metavar="FILE.md", help="Also draft a report for PyTorch's tracker.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    inputs: running.Inputs = None,
    dynamic: running.Dynamic = None,
    backend: running.Backend = None,
    device: running.Device = None,
    training: running.Training = False,
    export: running.Export = False,
    timeout: running.Timeout = None,
    memory_limit: running.MemoryLimit = None,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="Use this Python's torch, and compare it with our own.")
    ] = None,
    server: ServerOption = None,
    include: running.Include = None,
    allow_network: running.AllowNetwork = False,
    unconfined: running.Unconfined = False,
    output_format: FormatOption = Format.text,
) -> None:
    """Write a short script in plain torch that fails in the same way, with none of your names or data.

    TARGET is as for `trace`, and is run confined. After --timeout or Ctrl-C the smallest script so far is written.
    The status is 1 if there is no finding or no script. Nothing is ever sent.
    """
    target, options = running.target_of(locals() | {"simulate": None})
    ask_for_reproducer(spec := make_spec(target, options), finding, output, issue, force)
    with Client(server) as client, Monitor(sys.stderr) as monitor:
        job = client._submit(spec, options)
        with running.cancelled_by_signals(job) as signals:
            ended = job._ended(monitor)
        written = write_reproducer(answer := ended.reproducer, output, issue, force)
        trace = client.download(ended.trace_id).path
    if output_format is Format.json:
        _output.print_json({"trace": str(trace), "files": list(map(str, written)), **to_dict(answer)})
    else:
        _output.print_text(reproducer_text(answer, written))
    raise typer.Exit(128 + signals[0] if signals else int(not written))
