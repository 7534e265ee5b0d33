"""A bounded queue of jobs, and the slots that run them."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile.claims import claimed
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.jobs import bundle, specs
from shapediag_server.jobs.gpus import selector
from shapediag_server.jobs.ledger import LOST, Ledger
from shapediag_server.jobs.process import WorkerProcess, find_python
from shapediag_server.jobs.run import Run

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State

# Older jobs keep their final state and lose their output.
_RECENT_JOBS = 32


class Scheduler:
    def __init__(
        self,
        limits: pb.Limits,
        version: str,
        *,
        ledger: Ledger | None = None,
        gpus: Sequence[pb.Gpu] = (),
        start_ahead: bool = False,
        on_change: Callable[[pb.Job], None] = lambda job: None,
    ) -> None:
        """With a ledger it serves remote clients; without one, its own process."""
        self._limits, self._version, self._ledger, self._on_change = limits, version, ledger, on_change
        self._start_ahead = start_ahead
        self._changed = threading.Condition()
        self._queue: deque[Run] = deque()
        self._open: dict[str, Run] = {}
        self._recent: deque[Run] = deque(maxlen=_RECENT_JOBS)
        self._spares: dict[int, WorkerProcess] = {}
        self._closing = False
        self._slots = [
            threading.Thread(target=self._serve, args=(n, gpus[n % len(gpus)] if gpus else pb.Gpu()))
            for n in range(limits.running_jobs)
        ]
        for slot in self._slots:
            slot.daemon = True
            slot.start()

    def submit(self, job_id: str, spec: pb.JobSpec, trace: Path, kind: Callable[..., Run] = Run) -> pb.Job:
        specs.check(spec)
        if self._ledger:
            bundle.check(spec, self._limits)
        run = kind(job_id, spec, trace, local=self._ledger is None)
        specs.apply_limits(spec, self._limits)
        spec.python = find_python(spec.python)
        with self._changed:
            if self._closing:
                raise Error("the server is stopping", "UNAVAILABLE")
            waiting = self._limits.queued_jobs
            if waiting and len(self._open) >= len(self._slots) + waiting:
                raise Error(f"the queue is full ({waiting} waiting); try again later", "RESOURCE_EXHAUSTED")
            self._open[job_id] = run
            self._queue.append(run)
            self._publish(run, pb.Job.QUEUED)
            self._changed.notify()
            return run.job

    def get(self, job_id: str) -> pb.Job:
        if run := self._find(job_id):
            return run.job
        if self._ledger and (job := self._ledger.read(job_id)):
            return job
        raise Error(f"no job {job_id[:80]}", "NOT_FOUND")

    def watch(self, job_id: str, after: int) -> Iterator[pb.JobEvent]:
        if run := self._find(job_id):
            return run.events.follow(after)
        return iter([pb.JobEvent(sequence=after + 1, job=self.get(job_id))])

    def cancel(self, job_id: str) -> pb.Job:
        with self._changed:
            if run := self._open.get(job_id):
                self._abort(run, pb.Job.CANCELLED, "it was cancelled")
        return self.get(job_id)

    def open_ids(self) -> set[str]:
        with self._changed:
            return set(self._open)

    def describe(self, info: pb.ServerInfo) -> None:
        with self._changed:
            info.queued_jobs, info.running_jobs = len(self._queue), len(self._open) - len(self._queue)
            info.ready_workers = sum(spare.ready for spare in self._spares.values())

    def close(self) -> None:
        with self._changed:
            self._closing = True
            for run in list(self._open.values()):
                if run.local:
                    self._abort(run, pb.Job.CANCELLED, "it was cancelled")
                else:
                    self._abort(run, pb.Job.LOST, LOST)
            self._changed.notify_all()
        for slot in self._slots:
            slot.join()

    def _find(self, job_id: str) -> Run | None:
        with self._changed:
            return self._open.get(job_id) or next((run for run in self._recent if run.id == job_id), None)

    def _abort(self, run: Run, state: State, detail: str) -> None:
        if run in self._queue:
            self._queue.remove(run)
            self._publish(run, state, detail)
        else:
            run.abort(state, detail)

    def _publish(self, run: Run, state: State, detail: str = "", gpu: str = "", root: str = "") -> None:
        final = state not in (pb.Job.QUEUED, pb.Job.RUNNING)
        job = pb.Job(id=run.id, label=run.job.label, state=state, detail=detail, gpu=gpu or run.job.gpu)
        if state != pb.Job.REFUSED and pb.Job.RUNNING in (state, run.job.state):
            job.trace_id = run.id
        job.MergeFrom(run.answer)
        with self._changed:
            if self._ledger:
                # On a full disk the job should still end, if only in memory.
                with contextlib.suppress(OSError):
                    self._ledger.write(job, root)
            run.job = job
            if final:
                del run.spec.files[:]
                run.spec.ClearField("verify")
                self._recent.append(self._open.pop(run.id))
            run.events.add(pb.JobEvent(job=job), final=final)
        self._on_change(job)

    def _serve(self, slot: int, gpu: pb.Gpu) -> None:
        while True:
            if self._start_ahead and slot not in self._spares and not self._closing:
                with contextlib.suppress(OSError), self._changed:
                    self._spares[slot] = WorkerProcess(find_python(""), selector(gpu), preload=True)
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing)
                if self._closing:
                    break
                run = self._queue.popleft()
            self._publish(run, *self._execute(run, slot, gpu))
        with self._changed:
            spare = self._spares.pop(slot, None)
        if spare:
            spare.close()

    def _execute(self, run: Run, slot: int, gpu: pb.Gpu) -> tuple[State, str]:
        try:
            with (
                # A place in the store is the job's own. Any other may be named by two commands at once.
                contextlib.nullcontext() if run.trace.stem == run.id else claimed(run.trace),
                contextlib.closing(self._worker_for(run, slot, selector(gpu))) as worker,
            ):
                self._publish(run, pb.Job.RUNNING, gpu=gpu.uuid, root=run.root(worker))
                return run.execute(worker, self._version, self._limits.trace_bytes)
        except Error as error:
            return pb.Job.REFUSED, str(error)
        except OSError as error:
            return pb.Job.REFUSED, str(Error.from_os("run the job", error))
        except Exception as error:
            # A slot that died here would leave its watchers, and the queue, waiting for ever.
            return pb.Job.REFUSED, f"cannot run the job: {type(error).__name__}: {error}"

    def _worker_for(self, run: Run, slot: int, gpu: str) -> WorkerProcess:
        spare, spec = self._spares.get(slot), run.spec
        has_task = bool(spec.WhichOneof("task"))
        if (
            spare
            and spare.python == spec.python
            and not (has_task or spec.simulate or specs.may_configure_torch(spec))
        ):
            with self._changed:
                del self._spares[slot]
            if spare.alive:
                return spare
            spare.close()
        return WorkerProcess(spec.python, gpu, inherit_stdin=run.local and not has_task)
