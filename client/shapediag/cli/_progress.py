"""Passes on a running target's output, and says on standard error how far it has come."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from shapediag_proto.v1 import service_pb2 as pb

_FIRST_SECONDS = 2
# In a log file each report is a line of its own, so they are few.
_LOGGED_EVERY_SECONDS = 30


class Monitor:
    def __init__(self, target_stdout: TextIO) -> None:
        self._target_stdout = target_stdout
        self._in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._showing = False
        # The stream on which the target has left a line unfinished.
        self._mid_line: TextIO | None = None
        self._next_logged: float = _LOGGED_EVERY_SECONDS

    def __call__(self, event: pb.JobEvent) -> None:
        if data := event.stdout or event.stderr:
            stream = self._target_stdout if event.stdout else sys.stderr
            self._erase()
            stream.buffer.write(data)
            stream.flush()
            self._mid_line = None if data.endswith(b"\n") else stream
        elif event.HasField("progress"):
            self._report(event.progress)
        elif event.job.state == pb.Job.QUEUED:
            self._show("waiting for a worker")
        else:
            self._erase()

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *exception: object) -> None:
        self._erase()
        if self._mid_line:
            print(file=self._mid_line, flush=True)
            self._mid_line = None

    def _report(self, progress: pb.Progress) -> None:
        status = f"{progress.seconds:.0f} s: nothing compiled yet"
        if progress.compiles:
            phase = f" in {progress.phase}" if progress.phase else ""
            status = f"{progress.seconds:.0f} s: compile {progress.compiles} ({progress.function}){phase}"
            status = "".join(filter(str.isprintable, f"{status}, {progress.events:,} events"))
        if progress.activity:
            status = "".join(
                filter(
                    str.isprintable, f"{progress.seconds:.0f} s, run {progress.trials}: {progress.activity}"
                )
            )
        if self._in_place and progress.seconds >= _FIRST_SECONDS:
            self._show(status)
        elif not self._in_place and progress.seconds >= self._next_logged:
            self._next_logged = progress.seconds + _LOGGED_EVERY_SECONDS
            print(f"shapediag: {status}", file=sys.stderr, flush=True)

    def _show(self, status: str) -> None:
        if self._in_place and not self._mid_line:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print("\r\x1b[K" + f"shapediag: {status}"[: width - 1], end="", file=sys.stderr, flush=True)
            self._showing = True

    def _erase(self) -> None:
        if self._showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._showing = False
