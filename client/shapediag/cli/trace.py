from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from shapediag._api.client import Client
from shapediag.cli import _output
from shapediag.cli import _running as running
from shapediag.cli._folding import Folder
from shapediag.cli._options import FormatOption, PythonOption, ServerOption, StrictOption
from shapediag.cli._output import Format
from shapediag.cli._progress import Monitor


def command(
    words: running.Words = None,
    module: running.Module = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the trace here.")] = None,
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
    eager: Annotated[
        bool,
        typer.Option(
            help="After a failure, run the program again, confined, to try that call in eager mode."
        ),
    ] = True,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Get past errors about data, with the call's real values.")
    ] = False,
    output_format: FormatOption = Format.text,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", "-v", help="List every note, compile and guard, and show torch's traceback."
        ),
    ] = False,
    strict: StrictOption = False,
) -> None:
    """Run a script or a model, record its compiles, and explain them.

    \b
    TARGET is one of
      python ..., torchrun ..., pytest ...   a command; all that follows is its own
      script.py, -m MODULE                   run as Python would, with ARGS
      file.py:NAME, package.module:NAME      a model, a function, or a function that makes one
      timm:NAME, hf:NAME, torchvision:NAME   a zoo's model, with random weights
      NAME                                   the same, from whichever zoo has it
    """
    target, options = running.target_of(locals())
    options.update({"output": output, "eager": eager, "keep_going": keep_going})
    with (
        Client(server) as client,
        Monitor(sys.stderr if output_format is Format.json else sys.stdout) as monitor,
    ):
        job = client.start(target, **options)
        with (
            Folder(monitor, lambda: client.diagnose(job.id)) as folder,
            running.cancelled_by_signals(job) as signals,
        ):
            result = job.wait(monitor if verbose else folder)
            folder.fold(result)
    _output.print_result(result, output_format, verbose, options["args"])
    _output.print_paths(result, output_format)
    if signals:
        raise typer.Exit(128 + signals[0])
    _output.exit_for(result, strict)
