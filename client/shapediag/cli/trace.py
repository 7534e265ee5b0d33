from __future__ import annotations

import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from shapediag._client import Client
from shapediag._job import Job
from shapediag._result import Result
from shapediag.cli import _output
from shapediag.cli._options import (
    Format,
    FormatOption,
    PythonOption,
    ServerOption,
    StrictOption,
    VerboseOption,
    parse_size,
)
from shapediag.cli._progress import Monitor
from shapediag_proto.errors import Error


def command(
    words: Annotated[list[str] | None, typer.Argument(metavar="TARGET [-- ARGS]", show_default=False)] = None,
    module: Annotated[str | None, typer.Option("-m", metavar="MODULE", help="Run a module.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the trace here.")] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="[NAME=]SIZES[:DTYPE]", help="A model's input, such as 4x3x96x128."),
    ] = None,
    dynamic: Annotated[
        str | None, typer.Option(metavar="0,2,3", help="The dimensions of the inputs to make dynamic.")
    ] = None,
    backend: Annotated[str | None, typer.Option(help="torch.compile's backend; by default inductor.")] = None,
    device: Annotated[str | None, typer.Option(help="Where to put a model; by default the CPU.")] = None,
    simulate: Annotated[
        str | None, typer.Option(metavar="h100|a100", help="Compile for this GPU without having one.")
    ] = None,
    training: Annotated[bool, typer.Option("--training", help="Run a model's backward pass too.")] = False,
    export: Annotated[bool, typer.Option("--export", help="Use torch.export, not torch.compile.")] = False,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this long.")] = None,
    memory_limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Stop at this much memory, such as 8G.")
    ] = None,
    python: PythonOption = None,
    server: ServerOption = None,
    include: Annotated[
        list[Path] | None, typer.Option(help="With --server: also send this file or folder.")
    ] = None,
    output_format: FormatOption = Format.text,
    verbose: VerboseOption = False,
    strict: StrictOption = False,
) -> None:
    """Run a script or a model, record its compiles, and explain them.

    \b
    TARGET is one of
      script.py, -m MODULE                   run as Python would, with ARGS
      file.py:NAME, package.module:NAME      a model, a function, or a function that makes one
      timm:NAME, hf:NAME, torchvision:NAME   a zoo's model, with random weights
      NAME                                   the same, from whichever zoo has it
    """
    target, *args = [f"-m {module}", *(words or ())] if module else words or [""]
    monitor = Monitor(sys.stderr if output_format is Format.json else sys.stdout)
    with Client(server) as client:
        job = client.start(
            target,
            args=args,
            inputs=inputs or (),
            dynamic=parse_dimensions(dynamic),
            backend=backend,
            device=device,
            simulate=simulate,
            training=training,
            export=export,
            timeout=timeout,
            memory_limit=parse_size("--memory-limit", memory_limit) if memory_limit else None,
            python=python,
            output=output,
            include=include or (),
        )
        result, interrupted_by = _wait(job, monitor)
    _output.print_result(result, output_format, verbose)
    _output.print_paths(result, output_format)
    if interrupted_by:
        raise typer.Exit(128 + interrupted_by)
    _output.exit_for(result, strict)


def parse_dimensions(text: str | None) -> list[int]:
    try:
        return [] if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise Error(f"--dynamic {text!r} is malformed; write the dimensions like 0,2,3") from None


def _wait(job: Job, monitor: Monitor) -> tuple[Result, int]:
    """The result, and the signal that cut the job short, if one did."""
    received = []

    def cancel(number: int, frame: object) -> None:
        received.append(number)
        # A second signal ends this process at once.
        signal.signal(number, signal.SIG_DFL)
        # On a thread, since the code that this handler interrupted may hold a lock that cancelling needs.
        threading.Thread(target=_cancel, args=(job,), daemon=True).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, cancel)
    try:
        return job.wait(monitor), received[0] if received else 0
    finally:
        monitor.finish()


def _cancel(job: Job) -> None:
    try:
        job.cancel()
    except Error as error:
        print(f"shapediag: cannot cancel job {job.id}: {error}", file=sys.stderr)
