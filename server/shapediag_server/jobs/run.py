"""One job, from its order to its sealed trace."""

from __future__ import annotations

import contextlib
import mmap
import os
import signal
import threading
import time
from multiprocessing.connection import wait
from pathlib import Path
from typing import IO, TYPE_CHECKING

from shapediag_proto.tracefile import Trace, TraceFormatError, append, seal
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.jobs import bundle, caches, specs
from shapediag_server.jobs.events import EventLog
from shapediag_server.jobs.process import Exit, WorkerProcess, last_words
from shapediag_server.jobs.stderr import Sorter
from shapediag_server.worker import launch

if TYPE_CHECKING:
    State = pb.Job.State

_POLL_SECONDS = 0.05


class Run:
    def __init__(self, job_id: str, spec: pb.JobSpec, trace: Path, *, local: bool) -> None:
        """A `local` job runs on the caller's own files; any other on those in its spec."""
        self.id, self.spec, self.trace, self.local = job_id, spec, trace, local
        # For the trace. The spec itself comes to hold this machine's paths and limits.
        self._requested = specs.as_recorded(spec)
        self.events = EventLog(lossless=local)
        # Replaced and never changed, so that any thread can read it.
        self.job = pb.Job(id=job_id, state=pb.Job.QUEUED, label=spec.label)
        # What its final Job has besides.
        self.answer = pb.Job()
        self._abort: tuple[State, str] | None = None
        self._stderr_tail = b""
        # How the worker ended, once it has.
        self.exit: Exit | None = None

    def abort(self, state: State, detail: str) -> None:
        self._abort = self._abort or (state, detail)
        self.events.stop_waiting()

    def root(self, worker: WorkerProcess) -> str:
        return "" if self.local else str(worker.scratch / "files")

    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        root = self.root(worker)
        if root:
            bundle.unpack(self.spec, Path(root))
        worker.start(self.spec, self._requested, self.trace, version)
        pumps = [
            threading.Thread(target=self._pump, args=(pipe, name, root), daemon=True)
            for pipe, name in ((worker.stdout, "stdout"), (worker.stderr, "stderr"))
        ]
        for pump in pumps:
            pump.start()
        stopped = self._supervise(worker, max_trace_bytes)
        ended = self.exit = worker.end()
        if ended.reason == "exited" and ended.status in (0, 1):
            caches.keep_isa_checks(worker.cache, caches.isa_checks())
        # The pipes hold at most a few pages now, which the window has room for.
        self.events.stop_waiting()
        for pump in pumps:
            pump.join(2)

        refusal = worker.refusal.replace(root, "") if root else worker.refusal
        if not worker.took_order and not stopped and ended.reason == "exited":
            refusal = f"cannot run a worker with {worker.python}: {last_words(self._stderr_tail)}"
        if refusal:
            self.trace.unlink(missing_ok=True)
            return pb.Job.REFUSED, refusal
        state, outcome, detail = stopped or (pb.Job.FINISHED, *_ending(worker, ended))
        seal(self.trace, outcome, detail, self.spec.label)
        if root:
            bundle.restore_paths(self.trace, root)
        adopt_children(self.trace, worker.scratch / launch.CHILDREN, root, max_trace_bytes)
        with self.trace.open("rb") as file:
            os.fsync(file.fileno())
        return state, detail

    def _supervise(self, worker: WorkerProcess, max_trace_bytes: int) -> tuple[State, str, str] | None:
        """Wait for the worker to exit, or for a reason to stop it: a state, an outcome and a detail."""
        began, timeout = time.monotonic(), self.spec.timeout_seconds
        next_progress = began + 1
        while not worker.wait(_POLL_SECONDS):
            now = time.monotonic()
            if self._abort:
                return self._abort[0], "crashed", self._abort[1]
            if timeout and now - began > timeout:
                return pb.Job.FINISHED, "timeout", f"it was stopped at its time limit of {timeout:g} s"
            if max_trace_bytes and self.trace.exists() and self.trace.stat().st_size > max_trace_bytes:
                return pb.Job.FINISHED, "crashed", f"its trace passed the limit of {max_trace_bytes:,} bytes"
            if now >= next_progress:
                self.events.add(pb.JobEvent(progress=self._progress(now - began)))
                # Reading a large trace must stay a small share of the job's time.
                next_progress = now + max(1, 50 * (time.monotonic() - now))
        return None

    def _progress(self, seconds: float) -> pb.Progress:
        progress = pb.Progress(seconds=seconds)
        with contextlib.suppress(OSError, TraceFormatError):
            trace = Trace.open(self.trace)
            progress.compiles, progress.events = len(trace.record.compiles), len(trace.record.events)
            progress.function = trace.compile(progress.compiles).function
            progress.phase = trace.event(progress.events).phase
        return progress

    def _pump(self, pipe: IO[bytes], name: str, root: str) -> None:
        sorter = Sorter()
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                # A write that did not fit into the pipe arrives in whole pages.
                is_cut = len(data) % mmap.PAGESIZE == 0
                if root:
                    data = data.replace(root.encode(), b"")
                if name == "stdout":
                    self.events.add(pb.JobEvent(stdout=data))
                    continue
                self._stderr_tail = (self._stderr_tail + data)[-2000:]
                more = is_cut and bool(wait([pipe.fileno()], _POLL_SECONDS))
                for event in sorter.events(data, more=more):
                    self.events.add(event)
        for event in sorter.events(b"", more=False):
            self.events.add(event)


def adopt_children(trace: Path, folder: Path, root: str, max_trace_bytes: int) -> None:
    """Add the trace of each child process that compiled anything."""
    children = []
    for path in sorted(folder.glob("*.sdtrace")):
        with contextlib.suppress(TraceFormatError):
            if (child := Trace.open(path)).record.compiles:
                children.append((child.header.rank, path))
    for _, path in sorted(children):
        if root:
            bundle.restore_paths(path, root)
        if max_trace_bytes and trace.stat().st_size + path.stat().st_size > max_trace_bytes:
            gap = trace_pb2.Gap(description="the traces of its child processes passed the size limit")
            append(trace, trace_pb2.Record(gaps=[gap]))
            return
        append(trace, trace_pb2.Record(processes=[path.read_bytes()]))


def _ending(worker: WorkerProcess, ended: Exit) -> tuple[str, str]:
    """An outcome and a detail, for a trace that has no end of its own."""
    detail = describe_exit(ended, worker.memory_limit)
    if ended.reason != "exited" or ended.status < 0:
        return "crashed", detail
    if unwritten := worker.note(launch.UNWRITTEN):
        return "error" if ended.status else "ok", unwritten
    if program := worker.note(launch.REPLACED):
        detail = f"the program replaced itself with {program} (os.exec), and {detail}"
    else:
        detail += " and skipped its exit handlers, as os._exit does"
    return "crashed" if ended.status else "ok", detail


def describe_exit(ended: Exit, memory_limit: int) -> str:
    if ended.reason == "memory":
        return f"it was stopped at its memory limit of {memory_limit >> 20:,} MiB"
    if ended.status >= 0:
        return f"the process exited with status {ended.status}"
    names = {known.value: known.name for known in signal.Signals}
    name = names.get(-ended.status, f"signal {-ended.status}")
    hint = ", as happens when the machine runs out of memory" if name == "SIGKILL" else ""
    return f"the process was killed by {name}{hint}"
