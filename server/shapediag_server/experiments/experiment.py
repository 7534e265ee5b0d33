"""One confined run of the target, and the requests that its processes answer once it has paused."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path

from google.protobuf.message import DecodeError

from shapediag_proto.tracefile import Trace, TraceFormatError, seal
from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.confinement.plan import Refusal, count_refused, read_refusals
from shapediag_server.experiments.printed import Printed
from shapediag_server.jobs import caches
from shapediag_server.jobs.process import WorkerProcess, last_words
from shapediag_server.jobs.run import adopt_children, describe_exit
from shapediag_server.worker import launch

ISA_CHECKS = "isa-checks"
_POLL_SECONDS = 0.005
# Once one child has stopped the program, the other ranks have this long to reach the same call.
_SECONDS_FOR_RANKS = 10


class Stopped(Exception):
    """The job was cancelled or is out of time. The text says which."""


class Unanswered(Exception):
    """The process died, or took too long."""


class Died(Unanswered):
    def __init__(self, reason: str, was_killed: bool) -> None:
        super().__init__(reason)
        # From outside, as for memory, and not by its own fault.
        self.was_killed = was_killed
        # What it had answered by then.
        self.reply = pb.ExperimentReply()


class Experiment:
    def __init__(
        self, worker: WorkerProcess, order: pb.ExperimentOrder, most_bytes: int, check: Callable[[], None]
    ) -> None:
        """The worker has its order. `check` is called while waiting, and may raise `Stopped`."""
        self._worker, self._order, self._most_bytes, self._check = worker, order, most_bytes, check
        self.trace_path, self._processes = self.trace_in(worker), worker.scratch / launch.PROCESSES
        # Why it could not be started.
        self.error = ""
        self.began, self._closed = time.monotonic(), False
        self.stdout, self.stderr = Printed(worker.stdout), Printed(worker.stderr)

    @staticmethod
    def trace_in(worker: WorkerProcess) -> Path:
        return worker.scratch / "experiment.sdtrace"

    def close(self, keep_cache_in: Path | None = None) -> None:
        if not self._closed:
            self._closed = True
            if keep_cache_in:
                self._worker.end()
                caches.share(self._worker.cache, keep_cache_in)
            self._worker.close()

    @property
    def is_alive(self) -> bool:
        return not self._closed and self._worker.alive

    @property
    def paused(self) -> list[str]:
        """The processes that can be asked."""
        return (
            sorted(note.parent.name for note in self._processes.glob(f"*/{launch.PAUSED}"))
            if self.is_alive
            else []
        )

    @property
    def refusals(self) -> list[Refusal]:
        return read_refusals(self._worker.scratch)

    @property
    def refused_calls(self) -> int:
        return count_refused(self._worker.scratch)

    @property
    def is_unedited(self) -> bool:
        """Whether it ended because an edit could not be written into its view."""
        return (self._worker.scratch / launch.UNEDITED).exists()

    @property
    def children_compiled(self) -> bool:
        for path in (self._worker.scratch / launch.CHILDREN).glob("*.sdtrace"):
            with contextlib.suppress(TraceFormatError):
                if Trace.open(path).record.compiles:
                    return True
        return False

    def wait(self, seconds: float = 0) -> None:
        """Return once the program has paused. If it raises `Unanswered`, the process has been ended."""
        wanted = {self._order.pause_in, launch.MAIN} if self._order.pause_in else None
        try:
            self._wait_for(
                lambda: bool(wanted.intersection(self.paused) if wanted else self.paused), self.began, seconds
            )
        except Unanswered:
            self._worker.end()
            self.error = self._worker.refusal
            if not self._worker.took_order:
                self.error = f"cannot run a worker with {self._worker.python}: {last_words(self.stderr.tail)}"
            raise
        deadline = time.monotonic() + _SECONDS_FOR_RANKS
        while (
            not wanted
            and launch.MAIN not in self.paused
            and self._ranks_running()
            and time.monotonic() < deadline
        ):
            time.sleep(_POLL_SECONDS)
        caches.keep_isa_checks(self._worker.cache, Path(self._order.shared, ISA_CHECKS))

    def observations(self) -> dict[str, pb.Observation]:
        """By process."""
        found = {}
        for path in sorted(self._processes.glob(f"*/{launch.OBSERVATION}")):
            # One that was killed as it wrote has nothing whole to say.
            with contextlib.suppress(DecodeError):
                found[path.parent.name] = pb.Observation.FromString(path.read_bytes())
        return found

    def end_trace(self, outcome: str, detail: str) -> None:
        """Add the children's traces. The outcome is for each process that has not ended its own."""
        seal(self.trace_path, outcome, detail)
        children = self._worker.scratch / launch.CHILDREN
        for path in children.glob("*.sdtrace") if outcome == "ok" else ():
            seal(path, outcome, detail)
        adopt_children(self.trace_path, children, "", self._most_bytes)

    def ask(
        self, request: pb.ExperimentRequest, process: str = launch.MAIN, seconds: float = 0
    ) -> pb.ExperimentReply:
        folder = self._processes / process
        launch.publish(folder / launch.REQUEST, request.SerializeToString())
        try:
            self._wait_for((folder / launch.REPLY).exists, time.monotonic(), seconds, process)
        except Died as death:
            with contextlib.suppress(OSError, DecodeError):
                death.reply.ParseFromString((folder / launch.UNFINISHED_REPLY).read_bytes())
            raise
        content = (folder / launch.REPLY).read_bytes()
        (folder / launch.REPLY).unlink()
        return pb.ExperimentReply.FromString(content)

    def _ranks_running(self) -> bool:
        paused = self.paused
        return bool(paused) and any(folder.name not in paused for folder in self._processes.glob("rank-*"))

    def _wait_for(
        self, is_done: Callable[[], bool], began: float, seconds: float, process: str = launch.MAIN
    ) -> None:
        while not is_done():
            self._check()
            if not self._worker.alive and not is_done():
                ended = self._worker.end()
                was_killed = ended.reason == "memory" or ended.status == -signal.SIGKILL
                raise Died(describe_exit(ended, self._worker.memory_limit), was_killed)
            if process != launch.MAIN and not launch.is_held(self._processes / process / launch.PAUSED):
                raise Died("its process died", False)
            if seconds and time.monotonic() - began > seconds:
                raise Unanswered(f"it was stopped after {seconds:.0f} s")
            if (
                self._most_bytes
                and self.trace_path.exists()
                and self.trace_path.stat().st_size > self._most_bytes
            ):
                raise Unanswered(f"its trace passed the limit of {self._most_bytes:,} bytes")
            time.sleep(_POLL_SECONDS)
