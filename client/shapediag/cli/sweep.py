from __future__ import annotations

import contextlib
import enum
import os
import signal
import sys
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapediag._specs.targets import Options
from shapediag.cli import _output
from shapediag.cli._options import PythonOption, parse_size, read_input
from shapediag.cli._running import parse_dimensions
from shapediag.render import sweep_files
from shapediag.render.sweep import sweep_text
from shapediag_proto.errors import Error
from shapediag_proto.v1.sweep_pb2 import Sweep, SweepRow

if TYPE_CHECKING:
    from shapediag.backends.sweeps import Sweeper


class Form(str, enum.Enum):
    text = "text"
    csv = "csv"
    json = "json"
    html = "html"


_WRITERS = {"csv": sweep_files.sweep_csv, "json": sweep_files.sweep_json, "html": sweep_files.sweep_html}


def command(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", show_default=False)] = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Run the models of a results table. Targets choose among them."),
    ] = None,
    torchbench: Annotated[Path | None, typer.Option(metavar="FOLDER", help="A TorchBench checkout.")] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="[NAME=]SIZES[:DTYPE]", help="Every model's input.")
    ] = None,
    dynamic: Annotated[str, typer.Option(metavar="0,2,3|none", help="The dimensions to make dynamic.")] = "0",
    backend: Annotated[str, typer.Option(help="torch.compile's backend.")] = "inductor",
    device: Annotated[str | None, typer.Option(help="Where to put each model; by default the CPU.")] = None,
    training: Annotated[
        bool, typer.Option("--training", help="Run and compare the backward pass too.")
    ] = False,
    timed: Annotated[bool, typer.Option("--time", help="Time eager, static and dynamic calls.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit for each target.")] = 1800,
    memory_limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="For each target, such as 8G.")
    ] = None,
    python: PythonOption = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, max=4096, help="Targets at once; by default 1, or all with --ray."
        ),
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    include: Annotated[
        list[Path] | None, typer.Option(help="With --ray: also send this file or folder.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the rows that the same sweep finished.")
    ] = False,
    expected_file: Annotated[
        Path | None,
        typer.Option("--expected", metavar="FILE.csv", help="Exit 1 on a change from these results."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Write the changes to the --expected file.")
    ] = False,
    outputs: Annotated[
        list[Path] | None, typer.Option("--output", "-o", help="Also write a .csv, .json or .html file.")
    ] = None,
    repro: Annotated[
        bool, typer.Option("--repro", help="Write repros/NAME_repro.py for each group of failures.")
    ] = False,
    form: Annotated[Form, typer.Option("--format", help="What standard output gets.")] = Form.text,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Add each row's sizes and trace.")] = False,
) -> None:
    """Run many models or scripts, compare each with eager, and group the failures by root cause.

    A TARGET is any that `trace` takes, torchbench:NAME, or a glob: 'timm:resnet*', 'cases/*.py'.
    """
    from shapediag.backends import sweeps

    if update and not expected_file:
        raise Error("--update needs --expected FILE.csv")
    if not (words or table or expected_file):
        raise Error("name targets such as 'timm:resnet*', or a results table with --table")
    _check_outputs(outputs or (), [table, expected_file])
    options = Options(
        inputs=inputs or (),
        dynamic=parse_dimensions(None if dynamic == "none" else dynamic),
        backend=backend,
        device=device,
        training=training,
        timeout=timeout,
        memory_limit=parse_size("--memory-limit", memory_limit) if memory_limit else None,
        python=python,
        include=include or (),
    )
    if timed and not options["dynamic"]:
        raise Error("--time compares dynamic with static, so it cannot go with --dynamic none")
    expected = sweeps.Expected(expected_file, to_update=update, training=training) if expected_file else None
    source = table or (None if words else str(expected_file))
    listing = read_input(source, "the table") if source else None
    targets = sweeps.select(
        words or (), listing, source or str(expected_file or ""), torchbench, python or "", _say
    )
    for note in expected.notes if expected and source != str(expected_file) else ():
        _say(f"{expected_file}: {note}")
    sweeper = sweeps.prepare(
        targets, options, torchbench, time=timed, send_files=ray is not None, count_breaks=bool(expected)
    )
    if resume:
        sweeper.resume()
        _say(f"resuming with {sweeper.finished} of {len(targets)} finished")
    interrupted_by = _follow(sweeper, sweeper.run(jobs, ray, sweeps.version()), len(targets))
    sweep = sweeper.table()
    mode = "training" if training else "inference"
    sweep.settings = f"{backend}, {device or 'cpu'}, {mode}, --dynamic {dynamic}, --timeout {timeout:g}"
    sweep.changes.extend(expected.compare(sweep.rows) if expected else ())
    assumption = expected.assumption(sweep.rows) if expected else ""
    sweep.settings += f"; {assumption}" if assumption else ""
    _show(sweep, form, verbose, outputs or ())
    if assumption:
        _say(f"{expected_file}: {assumption}")
    if interrupted_by:
        _say("interrupted; run the same command with --resume to go on")
        raise typer.Exit(128 + interrupted_by)
    if repro:
        from shapediag.cli._sweep_repros import reproduce_groups

        specs = {each.name: sweeps.spec_of(each, options, torchbench) for each in targets}
        for line in reproduce_groups(sweep, specs, Path("repros")):
            _say(line)
    if expected is None:
        asked_for = {target.name for target in targets if not target.listed}
        failed = any(
            sweeps.has_failed(row) or (row.status != "pass" and row.name in asked_for) for row in sweep.rows
        )
        raise typer.Exit(int(failed or not any(row.status == "pass" for row in sweep.rows)))
    left = [change for change in sweep.changes if not update or change.verdict == "unavailable"]
    if update:
        expected.update(sweep.rows)
    others = expected.not_among([target.name for target in targets])
    outcome = f"{len(sweep.changes) - len(left)} updated" if update else f"{len(left)} changed"
    _say(f"{expected_file}: {len(sweep.rows)} compared, {outcome}, {others} of its models not run")
    raise typer.Exit(int(bool(left)))


def _check_outputs(outputs: Sequence[Path], read: Sequence[str | Path | None]) -> None:
    for path in outputs:
        if path.suffix[1:].lower() not in _WRITERS:
            raise Error(f"--output {path} must end in .csv, .json or .html")
        if any(name and os.path.realpath(name) == os.path.realpath(path) for name in read):
            raise Error(f"--output {path} would replace a file that this sweep reads")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise Error(
                f"cannot write {path}: it is a folder, is read-only, or is in a folder that is missing"
            )


def _follow(sweeper: Sweeper, rows: Generator[SweepRow | None, None, None], total: int) -> int:
    """Reports progress until the end, and returns the signal that cut the sweep short, if one did."""
    received = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        # A second signal ends this process at once.
        signal.signal(number, signal.SIG_DFL)

    erase = "\r\x1b[K" if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else ""
    began = time.monotonic()
    # Ray prints its warnings on standard output, which is for the table.
    with contextlib.redirect_stdout(sys.stderr), contextlib.closing(rows):
        for row in rows:
            # Only now, since Ray sets a handler of its own when it connects.
            for number in {signal.SIGINT, signal.SIGTERM} - set(received):
                signal.signal(number, interrupt)
            done = f"{erase}[{sweeper.finished}/{total}]"
            if row:
                name = "".join(filter(str.isprintable, row.name))
                print(f"{done} {name}: {row.status}, {row.seconds:.0f} s", file=sys.stderr, flush=True)
            elif erase:
                print(f"{done} {time.monotonic() - began:.0f} s", end="", file=sys.stderr, flush=True)
            if received:
                break
    print(erase, end="", file=sys.stderr, flush=True)
    return received[0] if received else 0


def _show(sweep: Sweep, form: Form, verbose: bool, outputs: Sequence[Path]) -> None:
    if form is Form.text:
        _output.print_text(sweep_text(sweep, verbose=verbose))
    else:
        sys.stdout.buffer.write(_WRITERS[form.value](sweep).encode())
    for path in outputs:
        try:
            path.write_bytes(_WRITERS[path.suffix[1:].lower()](sweep).encode())
        except OSError as error:
            raise Error(f"{Error.from_os(f'write {path}', error)}; --resume keeps the results") from None


def _say(words: str) -> None:
    sys.stdout.flush()
    print(f"shapediag: {words}", file=sys.stderr, flush=True)
