from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag._api.exporting import ask_for_export, fetch_export
from shapediag._specs.targets import make_spec
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._options import FormatOption, PythonOption, ServerOption
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor
from shapediag.render.exports import export_text
from shapediag.render.json import to_dict
from shapediag_proto.errors import Error

_NOT_OFFERED = {"dynamic": None, "backend": None, "simulate": None, "training": False, "export": False}


def command(
    words: running.Words = None,
    module: running.Module = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="NAME.pt2 or NAME.onnx.")
    ] = None,
    chosen: Annotated[
        str | None,
        typer.Option(
            "--module", metavar="NAME", help="The module to export: a class, a variable or a submodule."
        ),
    ] = None,
    ranges: Annotated[
        list[str] | None, typer.Option("--range", metavar="NAME=LOW..HIGH", help="Narrow a size.")
    ] = None,
    static: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep a size as the program had it.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    inputs: running.Inputs = None,
    device: running.Device = None,
    timeout: running.Timeout = None,
    memory_limit: running.MemoryLimit = None,
    python: PythonOption = None,
    server: ServerOption = None,
    include: running.Include = None,
    allow_network: running.AllowNetwork = False,
    unconfined: running.Unconfined = False,
    output_format: FormatOption = Format.text,
) -> None:
    """Export the model that a program calls in eager mode, with dynamic sizes, and check the saved file.

    TARGET is as for `trace`, and is run confined. NAME_export.py is written too: it makes the same export with plain
    torch, and loads it. The status is 1 if no right export could be made, and then nothing is written.
    """
    target, options = running.target_of(locals() | _NOT_OFFERED)
    spec = make_spec(target, options)
    if output is None:
        raise Error("name the file to write: -o NAME.pt2 or -o NAME.onnx")
    ask_for_export(spec, output, chosen, ranges or (), static or (), force)
    with Client(server) as client, Monitor(sys.stderr) as monitor:
        job = client._submit(spec, options)
        with running.cancelled_by_signals(job) as signals:
            ended = job._ended(monitor)
        answer, trace = (
            fetch_export(client._backend, ended, output, force),
            client.download(ended.trace_id).path,
        )
    if output_format is Format.json:
        _output.print_json({"trace": str(trace), **to_dict(answer)})
    else:
        _output.print_text(export_text(answer))
    raise typer.Exit(128 + signals[0] if signals else int(answer.verdict == "failed"))
