"""The traces on show: the newest of each target, kept up to date with the store."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from shapediag._api.client import Client
from shapediag._api.fixes import verified_fixes
from shapediag.lsp.paths import Finder
from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import annotations_pb2, job_pb2, repair_pb2, report_pb2, service_pb2, sizes_pb2

_MAX_TRACES = 8
_MAX_TRIED = 24
_SOLVER_SECONDS = 2
_Stamp = tuple[str, int, int]


@dataclass(eq=False)
class Shown:
    id: str
    report: report_pb2.Report
    # By the path in the trace.
    files: dict[str, annotations_pb2.AnnotatedFile]
    local: dict[str, Path]
    guards: dict[str, report_pb2.GuardSummary]
    # Worked out on the first hover, since it takes the solver.
    sizes: sizes_pb2.Sizes | None = None
    solving: Future[None] | None = None
    # Read when a code action is first asked for, since they take the whole file.
    fixes: list[repair_pb2.Fix] | None = None
    job: job_pb2.JobSpec = field(default_factory=job_pb2.JobSpec)

    @cached_property
    def graphs(self) -> dict[str, sizes_pb2.GraphSizes]:
        """Ask only once it has sizes."""
        return {graph.id: graph for graph in self.sizes.compiles} if self.sizes else {}

    @property
    def qualifiers(self) -> list[str]:
        """What to say beside anything that comes from it."""
        origins = {"simulated": [f"simulated for {self.report.device}"], "imported": ["imported from a log"]}
        return origins.get(self.report.origin, []) + ([] if self.report.complete else ["incomplete trace"])


def _stamp(info: service_pb2.TraceInfo) -> _Stamp:
    return info.id, info.bytes, info.modified_unix_ns


class Traces:
    """Its methods block, and must be called from one thread."""

    def __init__(self, client: Client, root: Path) -> None:
        self._client, self._root = client, root
        self._read: dict[str, tuple[_Stamp, Shown | None]] = {}
        self._listed: set[_Stamp] | None = None
        self._failure = ""

    def poll(self, finished: str = "") -> tuple[list[Shown] | None, list[str]]:
        """The traces to show, newest first, or None if the store cannot be read; and news for the user.

        `finished` is the id of a trace that is known to have stopped growing.
        """
        news: list[str] = []
        try:
            shown = self._choose(self._client.traces(), finished, news)
        except (Error, OSError) as error:
            repeated, self._failure = bool(self._failure), str(error)
            return None, news if repeated else [*news, self._failure]
        self._failure = ""
        return shown, news

    def add_sizes(self, shown: Shown) -> None:
        if shown.sizes is None:
            shown.sizes = self._client.sizes(shown.id, time_limit=_SOLVER_SECONDS)

    def add_fixes(self, shown: Shown) -> None:
        if shown.fixes is None:
            request = service_pb2.TraceRef(id=shown.id)
            chunks = self._client._backend.stream("DownloadTrace", request, service_pb2.TraceChunk)
            with contextlib.suppress(Error, TraceFormatError):
                trace = Trace.from_bytes(b"".join(each.data for each in chunks))
                shown.job.CopyFrom(trace.header.job)
                shown.fixes = verified_fixes(trace)

    def _choose(
        self, listing: Sequence[service_pb2.TraceInfo], finished: str, news: list[str]
    ) -> list[Shown]:
        before, self._listed = self._listed, set(map(_stamp, listing))
        finder, earlier, self._read = Finder(self._root), self._read, {}
        chosen: list[Shown] = []
        targets: set[str] = set()
        for info in [each for each in listing if each.outcome != "running"][:_MAX_TRIED]:
            if info.target in targets or len(chosen) == _MAX_TRACES:
                continue
            stamp, shown = earlier.get(info.id, (("", 0, 0), None))
            # Only a server knows that a trace is being written. Elsewhere it has no end, and it grows.
            unended = info.outcome in ("crashed", "unreadable") and info.id != finished
            growing = unended and before is not None and _stamp(info) not in before
            if stamp != _stamp(info) and not growing:
                stamp, shown = _stamp(info), self._load(info.id, finder, news)
            self._read[info.id] = stamp, shown
            # A run that has only just begun should not take the last one's results away.
            if shown and (shown.files or not unended):
                chosen.append(shown)
                targets.add(info.target)
        return chosen

    def _load(self, trace_id: str, finder: Finder, news: list[str]) -> Shown | None:
        try:
            report, annotations = self._client.diagnose(trace_id), self._client.annotations(trace_id)
        except Exception as error:
            # Whatever one trace does to the analysis, the others are still worth showing.
            if isinstance(error, Error) and error.code == "UNAVAILABLE":
                raise
            news.append(f"cannot read trace {trace_id}: {error}")
            return None
        # Every run from a terminal lacks an end for a while. Its results say so, which is enough.
        if any(not gap.startswith("it has no end") for gap in report.gaps):
            gaps = "; ".join(report.gaps)
            news.append(f"trace {trace_id} is incomplete, so there may be more to find: {gaps}")
        files = {file.path: file for file in annotations.files}
        local = {path: found for path, file in files.items() if (found := finder.find(file))}
        guards = {guard.id: guard for compiled in report.compiles for guard in compiled.guards}
        return Shown(trace_id, report, files, local, guards)
