"""A worker that stays, and the files by which it is asked and answers."""

from __future__ import annotations

import contextlib
import hashlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_server.jobs.process import WorkerProcess, last_words
from shapediag_server.jobs.run import describe_exit
from shapediag_server.worker import launch

_POLL_SECONDS = 0.01


class Unanswered(Exception):
    """The worker died, or took too long."""


class Exchange:
    def __init__(
        self, worker: WorkerProcess, seconds: float, most_bytes: int, check: Callable[[], None]
    ) -> None:
        """The worker has its order. `check` raises if the whole job must stop."""
        self._worker, self._seconds, self._most_bytes, self._check = worker, seconds, most_bytes, check
        self.scratch, self.trace_path = worker.scratch, self.trace_in(worker)
        # Why it could not be started.
        self.refusal = ""
        self._began, self._closed = time.monotonic(), False
        self._printed, self._stderr_tail = hashlib.sha256(), b""
        for pipe in (worker.stdout, worker.stderr):
            threading.Thread(target=self._drain, args=(pipe,), daemon=True).start()

    @staticmethod
    def trace_in(worker: WorkerProcess) -> Path:
        return worker.scratch / "trial.sdtrace"

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._worker.close()

    @property
    def is_alive(self) -> bool:
        return not self._closed and self._worker.alive

    def _children_compiled(self) -> bool:
        for path in (self.scratch / launch.CHILDREN).glob("*.sdtrace"):
            with contextlib.suppress(TraceFormatError):
                if Trace.open(path).record.compiles:
                    return True
        return False

    def _give_up(self) -> None:
        self._worker.end()
        self.refusal = self._worker.refusal
        if not self._worker.took_order:
            self.refusal = f"cannot run a worker with {self._worker.python}: {last_words(self._stderr_tail)}"

    def _take(self, name: str, began: float) -> bytes:
        path = self.scratch / name
        while not path.exists():
            self._check()
            if not self._worker.alive and not path.exists():
                raise Unanswered(describe_exit(self._worker.end(), self._worker.memory_limit))
            if self._seconds and time.monotonic() - began > self._seconds:
                raise Unanswered(f"it was stopped after {self._seconds:.0f} s")
            if (
                self._most_bytes
                and self.trace_path.exists()
                and self.trace_path.stat().st_size > self._most_bytes
            ):
                raise Unanswered(f"its trace passed the limit of {self._most_bytes:,} bytes")
            time.sleep(_POLL_SECONDS)
        content = path.read_bytes()
        path.unlink()
        return content

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                if pipe is self._worker.stdout:
                    self._printed.update(data)
                else:
                    self._stderr_tail = (self._stderr_tail + data)[-2000:]
