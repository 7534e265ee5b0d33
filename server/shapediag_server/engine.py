"""Everything that the service can do, with no transport in sight.

Each RPC of service.proto is the method of the same name in snake case. It takes and returns that
RPC's messages, and raises `Error`. The gRPC server and the embedded backend both find it by name.

Methods import what they use, so that a program that only records does not pay for loading the analysis.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import diff_pb2, profile_pb2, report_pb2, sizes_pb2, sweep_pb2
from shapediag_proto.v1 import service_pb2 as pb

if TYPE_CHECKING:
    from shapediag_proto.v1 import annotations_pb2, export_pb2
    from shapediag_server.analysis import Program
    from shapediag_server.jobs.run import Run
    from shapediag_server.jobs.scheduler import Scheduler
    from shapediag_server.store import Store

_CHUNK_BYTES = 1 << 20
_OPEN_TRACES = 8
_ZIP = b"PK\x03\x04"
_MAX_SOLVER_SECONDS = 600


@functools.cache
def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("shapediag")
    except metadata.PackageNotFoundError:
        return "unknown"


def _open(path: Path, name: str, in_progress: bool, stamp: tuple[int, int]) -> Trace:
    """`stamp` only keys the cache, so that a file that has changed is read again."""
    try:
        trace = _read(path)
    except TraceFormatError as error:
        raise Error(f"{name} is {error}") from None
    if in_progress and not trace.record.HasField("end"):
        trace.record.end.outcome = "ok"
    return trace


def _read(path: Path) -> Trace:
    with path.open("rb") as file:
        if (start := file.read(len(_ZIP))) != _ZIP:
            return Trace.from_bytes(start + file.read())
    from shapediag_server.importers.saved import open_saved

    return open_saved(path)


class Engine:
    def __init__(self, directory: Path, limits: pb.Limits | None = None) -> None:
        self._limits = limits or pb.Limits(running_jobs=_cpu_slots())
        self._directory = directory
        self._gpus: list[pb.Gpu] | None = None
        self._scheduler: Scheduler | None = None
        self._lock = threading.Lock()
        # Files outside the store, which only a caller in this process can add.
        self._adopted: dict[str, tuple[Path, bool]] = {}
        self._open = functools.lru_cache(_OPEN_TRACES)(_open)

    @functools.cached_property
    def store(self) -> Store:
        # Imported late: reading a file needs no store.
        from shapediag_server.store import Store

        return Store(self._directory, self._limits.store_bytes, self._limits.trace_bytes)

    def method(self, rpc: str) -> Callable[[Any], Any]:
        found: Callable[[Any], Any] = getattr(self, re.sub(r"(?<!^)(?=[A-Z])", "_", rpc).lower())
        return found

    def serve_remote_clients(self, start_ahead: bool, on_change: Callable[[pb.Job], None]) -> None:
        """Take over from an earlier server. The caller must be the only server of this store."""
        from shapediag_server.jobs.ledger import Ledger
        from shapediag_server.jobs.scheduler import Scheduler

        self.store.discard_partial_uploads()
        ledger = Ledger(self.store.directory / "jobs")
        for job in ledger.mark_lost(self.store.path):
            on_change(job)
        ledger.forget_old()
        gpus = self._find_gpus()
        self._limits.running_jobs = self._limits.running_jobs or len(gpus) or _cpu_slots()
        self._scheduler = Scheduler(
            self._limits, version(), ledger=ledger, gpus=gpus, start_ahead=start_ahead, on_change=on_change
        )

    def adopt(self, path: Path, *, in_progress: bool = False) -> str:
        """An id for any trace file. One `in_progress` reads as if it had ended well just now."""
        trace_id = f"file:{os.fsencode(path).decode(errors='backslashreplace')}"
        self._adopted[trace_id] = path.absolute(), in_progress
        return trace_id

    def close(self) -> None:
        if self._scheduler:
            self._scheduler.close()

    def get_server_info(self, request: pb.GetServerInfoRequest) -> pb.ServerInfo:
        info = pb.ServerInfo(version=version(), gpus=self._find_gpus(), limits=self._limits)
        info.store_bytes = self.store.used_bytes()
        if self._scheduler:
            self._scheduler.describe(info)
        return info

    def check_runtime(self, request: pb.CheckRuntimeRequest) -> pb.Runtime:
        from shapediag_server.jobs import protections
        from shapediag_server.jobs.process import check_runtime

        runtime = check_runtime(request.python)
        runtime.versions["shapediag"] = version()
        runtime.confinement = protections.best() or "none"
        if not protections.best():
            runtime.notes.append(
                f"experiments cannot be confined ({protections.why_none()}): "
                "fix, verify, check, export, repro and cover need --unconfined, and trace skips its follow-up"
            )
        return runtime

    def create_job(self, request: pb.JobSpec, output: Path | None = None) -> pb.Job:
        from shapediag_server.jobs.specs import default_label
        from shapediag_server.store import new_id

        request.label = (request.label or default_label(request))[:1000]
        job_id = new_id(request.label)
        if output is None:
            self.store.create()
            self.store.require_room(1)
        kind: Callable[..., Run]
        if request.HasField("cover"):
            from shapediag_server.cover.tasks import CoverJob

            kind = CoverJob
        elif request.HasField("export"):
            from shapediag_server.exporting.tasks import ExportJob
            from shapediag_server.store import exports

            kind = functools.partial(ExportJob, folder=exports.new_folder(self._directory, job_id))
        elif request.HasField("repro"):
            from shapediag_server.reproducers.tasks import ReproJob

            kind = ReproJob
        elif request.WhichOneof("task"):
            from shapediag_server.repairs.tasks import RepairJob

            kind = functools.partial(RepairJob, store=self.store)
        else:
            from shapediag_server.experiments.follow_up import TraceJob

            kind = TraceJob
        job = self._jobs().submit(job_id, request, output or self.store.path(job_id), kind)
        if output is not None:
            self._adopted[job_id] = output, False
        return job

    def get_job(self, request: pb.JobRef) -> pb.Job:
        return self._jobs().get(request.id)

    def watch_job(self, request: pb.WatchJobRequest) -> Iterator[pb.JobEvent]:
        return self._jobs().watch(request.id, request.after)

    def cancel_job(self, request: pb.JobRef) -> pb.Job:
        return self._jobs().cancel(request.id)

    def download_export(self, request: pb.JobRef) -> Iterator[export_pb2.FileChunk]:
        from shapediag_server.store import exports

        return exports.take(self._directory, request.id)

    def upload_trace(self, chunks: Iterator[pb.TraceChunk]) -> pb.TraceInfo:
        first = next(chunks, pb.TraceChunk())
        return self.store.add(first.total_bytes, (chunk.data for chunk in itertools.chain([first], chunks)))

    def download_trace(self, request: pb.TraceRef) -> Iterator[pb.TraceChunk]:
        try:
            with self.path(request.id).open("rb") as file:
                left = os.fstat(file.fileno()).st_size
                yield pb.TraceChunk(total_bytes=left)
                while data := file.read(min(left, _CHUNK_BYTES)):
                    left -= len(data)
                    yield pb.TraceChunk(data=data)
        except OSError as error:
            raise Error.from_os(f"read trace {request.id}", error) from None

    def list_traces(self, request: pb.ListTracesRequest) -> pb.TraceList:
        listing, running = pb.TraceList(traces=self.store.summaries()), self._being_written()
        for info in listing.traces:
            if info.id in running:
                info.outcome = "running"
        return listing

    def delete_trace(self, request: pb.TraceRef) -> pb.TraceList:
        if request.id in self._being_written():
            raise Error(f"trace {request.id} is being written; cancel its job first", "FAILED_PRECONDITION")
        return pb.TraceList(traces=[self.store.delete(request.id)])

    def prune_traces(self, request: pb.PruneTracesRequest) -> pb.TraceList:
        return pb.TraceList(traces=self.store.prune(request, self._being_written()))

    def diagnose(self, request: pb.TraceRef) -> report_pb2.Report:
        from shapediag_server.analysis import diagnose

        return diagnose(self.trace(request.id))

    def outline(self, trace_id: str) -> report_pb2.Report:
        """What the short form of a report needs. It is no RPC."""
        from shapediag_server.analysis import outline

        return self._program(trace_id).view(outline)

    def why(self, request: pb.WhyRequest) -> report_pb2.Provenance:
        from shapediag_server.analysis import why

        with _as_errors():
            return why(self.trace(request.trace_id), request.subject)

    def annotate(self, request: pb.TraceRef) -> annotations_pb2.Annotations:
        from shapediag_server.analysis.queries.annotations import annotate

        return self._program(request.id).view(annotate)

    def get_sizes(self, request: pb.SizesRequest) -> sizes_pb2.Sizes:
        from shapediag_server.analysis.queries.sizes.summary import sizes

        return sizes(self._program(request.trace_id), _time_limit(request))

    def try_sizes(self, request: pb.TryRequest) -> sizes_pb2.Trial:
        from shapediag_server.analysis.queries.sizes.trial import try_sizes

        with _as_errors():
            return try_sizes(
                self._program(request.trace_id), request.arguments, request.within, _time_limit(request)
            )

    def judge_assertion(self, request: pb.Assertion) -> sizes_pb2.Judgement:
        from shapediag_server.analysis.queries.sizes import assertions

        program = self._program(request.trace_id)
        with _as_errors():
            match request.kind:
                case pb.Assertion.NO_RECOMPILES:
                    return assertions.no_recompiles(program, request.within)
                case pb.Assertion.DYNAMIC:
                    return assertions.stays_dynamic(program, request.size, request.within)
                case pb.Assertion.UNGUARDED:
                    return assertions.unguarded(program, request.size, request.within)
                case pb.Assertion.ACCEPTS:
                    return assertions.accepts(program, request.arguments, request.within)
        raise Error("the assertion is of no known kind")

    def get_baseline(self, request: pb.SizesRequest) -> diff_pb2.Baseline:
        from shapediag_server.analysis.queries.diff import baseline

        with _as_errors():
            return baseline(self._program(request.trace_id), _time_limit(request))

    def diff_traces(self, request: pb.DiffRequest) -> diff_pb2.Diff:
        from shapediag_server.analysis.queries.diff import diff

        old = request.baseline if request.HasField("baseline") else self._program(request.old_trace_id)
        with _as_errors():
            return diff(old, self._program(request.new_trace_id), _time_limit(request))

    def get_profile(self, request: pb.ProfileRequest) -> profile_pb2.Profile:
        from shapediag_server.analysis.queries.profile import profile

        return profile(self._program(request.trace_id), request.top or 20, spans=request.spans)

    def explain(self, request: pb.ExplainRequest) -> pb.Explanation:
        from shapediag_server.analysis.queries.explain import explain
        from shapediag_server.torchtext.messages.pasted import UnreadableTextError

        program = self._program(request.trace_id) if request.trace_id else None
        try:
            return pb.Explanation(findings=explain(request.text, program))
        except UnreadableTextError as error:
            raise Error(str(error)) from None

    def triage_table(self, request: pb.TriageRequest) -> sweep_pb2.Triage:
        from shapediag_server.importers.tables import TableError, triage

        try:
            return triage(request.table)
        except TableError as error:
            raise Error(str(error)) from None

    def path(self, trace_id: str) -> Path:
        return self._adopted[trace_id][0] if trace_id in self._adopted else self.store.find(trace_id)

    def trace(self, trace_id: str) -> Trace:
        path, name = self.path(trace_id), trace_id.removeprefix("file:")
        in_progress = trace_id in self._adopted and self._adopted[trace_id][1]
        try:
            status = path.stat()
            return self._open(path, name, in_progress, (status.st_size, status.st_mtime_ns))
        except OSError as error:
            raise Error.from_os(f"read {name}", error) from None

    def _program(self, trace_id: str) -> Program:
        from shapediag_server.analysis import Program

        return Program.of(self.trace(trace_id))

    def _jobs(self) -> Scheduler:
        # Imported late: reading a trace should not pay for process control.
        from shapediag_server.jobs.scheduler import Scheduler

        with self._lock:
            self._scheduler = self._scheduler or Scheduler(self._limits, version())
            return self._scheduler

    def _being_written(self) -> set[str]:
        return self._scheduler.open_ids() if self._scheduler else set()

    def _find_gpus(self) -> list[pb.Gpu]:
        from shapediag_server.jobs.gpus import find_gpus

        if self._gpus is None:
            self._gpus = find_gpus()
        return self._gpus


@contextlib.contextmanager
def _as_errors() -> Iterator[None]:
    from shapediag_server.analysis import QueryError

    try:
        yield
    except QueryError as error:
        raise Error(str(error)) from None


def _time_limit(request: pb.SizesRequest | pb.TryRequest | pb.DiffRequest) -> float | None:
    if not 0 <= request.time_limit <= _MAX_SOLVER_SECONDS:
        raise Error(f"the time limit must be from 0 to {_MAX_SOLVER_SECONDS} seconds")
    return request.time_limit if request.HasField("time_limit") else None


def _cpu_slots() -> int:
    return min(4, max(1, (os.cpu_count() or 1) // 2))
