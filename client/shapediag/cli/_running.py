"""What the commands that run a target share: its options, and waiting for its job."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from shapediag._api.job import Job
from shapediag._specs.launchers import is_launcher, launch_of
from shapediag._specs.targets import Options
from shapediag.cli._options import parse_size
from shapediag_proto.errors import Error

Words = Annotated[list[str] | None, typer.Argument(metavar="TARGET [-- ARGS]", show_default=False)]
Module = Annotated[str | None, typer.Option("-m", metavar="MODULE", help="Run a module.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="[NAME=]SIZES[:DTYPE]", help="A model's input, such as 4x3x96x128."),
]
Dynamic = Annotated[
    str | None, typer.Option(metavar="0,2,3", help="The dimensions of the inputs to make dynamic.")
]
Backend = Annotated[str | None, typer.Option(help="torch.compile's backend; by default inductor.")]
Device = Annotated[str | None, typer.Option(help="Where to put a model; by default the CPU.")]
Simulate = Annotated[
    str | None, typer.Option(metavar="h100|a100", help="Compile for this GPU without having one.")
]
Training = Annotated[bool, typer.Option("--training", help="Run a model's backward pass too.")]
Export = Annotated[bool, typer.Option("--export", help="Use torch.export, not torch.compile.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this long.")]
MemoryLimit = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Stop at this much memory, such as 8G.")
]
Include = Annotated[list[Path] | None, typer.Option(help="With --server: also send this file or folder.")]
AllowNetwork = Annotated[
    bool, typer.Option("--allow-network", help="Let experiments reach the network. Their requests are real.")
]
Unconfined = Annotated[
    bool, typer.Option("--unconfined", help="Run experiments with all their effects, on your files too.")
]


def target_of(given: dict[str, Any]) -> tuple[str, Options]:
    """From a command's parameters, which have the names of the options."""
    words, module, memory = given["words"], given["module"], given["memory_limit"]
    target, *args = [f"-m {module}", *(words or ())] if module else words or [""]
    python = given["python"]
    if not module and is_launcher(target, bool(args)):
        target, args, named = launch_of(words, remote=given["server"] is not None)
        python = python or named
    return target, Options(
        args=args,
        inputs=given["inputs"] or (),
        dynamic=parse_dimensions(given["dynamic"]),
        backend=given["backend"],
        device=given["device"],
        simulate=given["simulate"],
        training=given["training"],
        export=given["export"],
        timeout=given["timeout"],
        memory_limit=parse_size("--memory-limit", memory) if memory else None,
        python=python,
        include=given["include"] or (),
        allow_network=given["allow_network"],
        unconfined=given["unconfined"],
    )


def parse_dimensions(text: str | None) -> list[int]:
    try:
        return [] if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise Error(f"--dynamic {text!r} is malformed; write the dimensions like 0,2,3") from None


@contextlib.contextmanager
def cancelled_by_signals(job: Job) -> Iterator[list[int]]:
    """Gives the signals that cut the job short."""
    received: list[int] = []

    def cancel(number: int, frame: object) -> None:
        received.append(number)
        # A second signal ends this process at once.
        signal.signal(number, signal.SIG_DFL)
        # On a thread, since the code that this handler interrupted may hold a lock that cancelling needs.
        threading.Thread(target=_cancel, args=(job,), daemon=True).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, cancel)
    yield received


def _cancel(job: Job) -> None:
    try:
        job.cancel()
    except Error as error:
        print(f"shapediag: cannot cancel job {job.id}: {error}", file=sys.stderr)
