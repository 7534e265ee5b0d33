"""A trace file, and the questions that can be asked of it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from google.protobuf.message import DecodeError

from shapediag._api.fixes import verified_fixes
from shapediag._specs.inputs import Inputs, Shape, arguments
from shapediag.backends.embedded import Embedded, convert_log
from shapediag_proto.errors import Error, printable
from shapediag_proto.tracefile import Trace, TraceFormatError, encode
from shapediag_proto.tracefile.claims import require_free
from shapediag_proto.v1 import (
    annotations_pb2,
    cover_pb2,
    diff_pb2,
    profile_pb2,
    repair_pb2,
    report_pb2,
    sizes_pb2,
)
from shapediag_proto.v1 import service_pb2 as pb


class Result:
    """What `trace` and `load` return. Reading one needs neither torch nor a server."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = Embedded()
        self._report: report_pb2.Report | None = None
        self._outline: report_pb2.Report | None = None

    @property
    def path(self) -> Path:
        return self._path.absolute()

    @property
    def report(self) -> report_pb2.Report:
        if self._report is None:
            self._report = self._engine.call("Diagnose", pb.TraceRef(id=self._id()), report_pb2.Report)
        return self._report

    @property
    def _brief(self) -> report_pb2.Report:
        """The report, perhaps with only the outline of each compile."""
        if self._outline is None and self._report is None:
            self._outline = self._engine.outline(self._id())
        return self._outline or self.report

    @property
    def outcome(self) -> str:
        """One of "ok", "error", "timeout" and "crashed"."""
        return self._brief.outcome

    @property
    def complete(self) -> bool:
        """False if the trace lacks something; `report.gaps` says what."""
        return self.report.complete

    @property
    def failed(self) -> bool:
        """Whether the outcome is not "ok", or any finding is an error."""
        return self.outcome != "ok" or any(finding.severity == "error" for finding in self._brief.findings)

    @property
    def clean(self) -> bool:
        """Whether it ended well, with no error or warning, and nothing was left unchecked."""
        report = self._brief
        warned = report.rank_differences or any(finding.severity != "note" for finding in report.findings)
        return report.outcome == "ok" and not warned and not report.unchecked

    @property
    def findings(self) -> Sequence[report_pb2.Finding]:
        """Most important first, one per root cause."""
        return list(self.report.findings)

    @property
    def compiles(self) -> Sequence[report_pb2.CompileSummary]:
        return list(self.report.compiles)

    def processes(self) -> dict[str, Result]:
        """The trace of each rank or child process that compiled, by name. Each is written beside this one."""
        found = {}
        traces = Trace.open(self.path).processes if self.report.processes else {}
        for name, trace in traces.items():
            place = self.path.with_suffix(".processes") / f"{name}.sdtrace"
            try:
                place.parent.mkdir(exist_ok=True)
                place.write_bytes(encode(trace.record))
            except OSError as error:
                raise Error.from_os(f"write {place}", error) from None
            found[name] = Result(place)
        return found

    def why(self, subject: str) -> report_pb2.Provenance:
        """The life of a symbol ("s77"), a size ("x.shape[0]"), a guard ("0/0:g3") or a line ("a.py:12")."""
        return self._engine.call(
            "Why", pb.WhyRequest(trace_id=self._id(), subject=printable(subject)), report_pb2.Provenance
        )

    def annotations(self) -> annotations_pb2.Annotations:
        """By source line: the symbols born there, its guards, their recompiles and the shapes it assigns."""
        return self._engine.call("Annotate", pb.TraceRef(id=self._id()), annotations_pb2.Annotations)

    def sizes(self, *, time_limit: float | None = None) -> sizes_pb2.Sizes:
        """The sizes that each graph accepts. What the solver cannot prove in time is marked as such."""
        request = pb.SizesRequest(trace_id=self._id(), time_limit=time_limit)
        return self._engine.call("GetSizes", request, sizes_pb2.Sizes)

    def try_sizes(
        self, inputs: Inputs = (), /, *, within: str = "", time_limit: float | None = None, **named: Shape
    ) -> sizes_pb2.Trial:
        """Whether a call would reuse a graph: `try_sizes(x=(4, 17))`, or `try_sizes({"xs[0]": (4, 17)})`."""
        given = arguments(inputs) + arguments(named)
        request = pb.TryRequest(trace_id=self._id(), arguments=given, within=within, time_limit=time_limit)
        return self._engine.call("TrySizes", request, sizes_pb2.Trial)

    def diff(self, old: Result | str | os.PathLike[str], *, time_limit: float | None = None) -> diff_pb2.Diff:
        """What has changed since `old`: another result, or the path of a baseline file."""
        from shapediag._api.baseline import read_baseline

        request = pb.DiffRequest(new_trace_id=self._id(), time_limit=time_limit)
        if isinstance(old, Result):
            request.old_trace_id = old._id(self._engine)
        else:
            request.baseline.CopyFrom(read_baseline(old))
        return self._engine.call("DiffTraces", request, diff_pb2.Diff)

    def profile(self, *, top: int = 20, spans: bool = False) -> profile_pb2.Profile:
        """Time in symbolic reasoning, by line and by expression."""
        return self._engine.call("GetProfile", profile_request(self._id(), top, spans), profile_pb2.Profile)

    def save_baseline(self, path: str | os.PathLike[str]) -> None:
        """Write the accepted sizes to a file for `diff` and `assert_baseline`."""
        from shapediag._api.baseline import write_baseline

        write_baseline(
            path, self._engine.call("GetBaseline", pb.SizesRequest(trace_id=self._id()), diff_pb2.Baseline)
        )

    def assert_no_recompiles(self, *, within: str = "") -> None:
        __tracebackhide__ = True
        self._assert(pb.Assertion(kind=pb.Assertion.NO_RECOMPILES, within=within))

    def assert_dynamic(self, size: str, *, within: str = "") -> None:
        """Some graph has `size` ("x.shape[0]") dynamic, and none specialized it."""
        __tracebackhide__ = True
        self._assert(pb.Assertion(kind=pb.Assertion.DYNAMIC, size=size, within=within))

    def assert_unguarded(self, size: str, *, within: str = "") -> None:
        """It is dynamic, and limited only by torch's rule on 0 and 1 and by its declared range."""
        __tracebackhide__ = True
        self._assert(pb.Assertion(kind=pb.Assertion.UNGUARDED, size=size, within=within))

    def assert_accepts(self, inputs: Inputs = (), /, *, within: str = "", **named: Shape) -> None:
        """`try_sizes` says "accepted"."""
        __tracebackhide__ = True
        given = arguments(inputs) + arguments(named)
        self._assert(pb.Assertion(kind=pb.Assertion.ACCEPTS, arguments=given, within=within))

    def assert_baseline(self, path: str | os.PathLike[str]) -> None:
        """Nothing has regressed since `save_baseline` wrote this file."""
        __tracebackhide__ = True
        if (diff := self.diff(path)).verdict not in ("same", "changed"):
            from shapediag.render.diff import diff_text

            raise AssertionError(f"compared with {os.fspath(path)}:\n{diff_text(diff).plain}")

    def _assert(self, assertion: pb.Assertion) -> None:
        __tracebackhide__ = True
        assertion.trace_id = self._id()
        if not (judgement := self._engine.call("JudgeAssertion", assertion, sizes_pb2.Judgement)).passed:
            from shapediag.render.sizes import judgement_text

            raise AssertionError(judgement_text(judgement).plain)

    def explain(self, text: str | bytes) -> Sequence[report_pb2.Finding]:
        """What an error text means, with this trace's own findings if it holds the same error."""
        request = pb.ExplainRequest(text=encoded(text), trace_id=self._id())
        return list(self._engine.call("Explain", request, pb.Explanation).findings)

    def to_json(self) -> str:
        """The document that `shapediag show --format json` prints."""
        import json

        from shapediag.render.json import report_document

        return json.dumps(report_document(self.report, str(self.path)), indent=2)

    def to_html(self, *, time_limit: float | None = None) -> str:
        """The page that `shapediag report` writes. It holds the trace's source lines."""
        from shapediag.render.html import report_page

        return report_page(
            self.report,
            self.annotations(),
            self.sizes(time_limit=time_limit),
            self.profile(top=10),
            self._fixes(),
            self._coverage(),
        )

    def _fixes(self) -> list[repair_pb2.Fix]:
        # A pipe cannot be read a second time.
        wanted = self._brief.findings and self.path.is_file()
        return verified_fixes(self._engine.trace(self._id())) if wanted else []

    def _coverage(self) -> cover_pb2.Coverage | None:
        with contextlib.suppress(OSError, TraceFormatError, DecodeError):
            if self.path.is_file() and (held := Trace.open(self.path).record.coverage):
                return cover_pb2.Coverage.FromString(held)
        return None

    def __str__(self) -> str:
        from shapediag.render.terminal import report_text

        return report_text(self.report).plain

    def _repr_html_(self) -> str:
        from shapediag.render.notebook import report_html

        return report_html(lambda: self.report)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._path}>"

    def _id(self, engine: Embedded | None = None) -> str:
        return (engine or self._engine).adopt(self._path)


def load(path: str | os.PathLike[str] | None = None) -> Result:
    """Open a trace, by default the newest in `.shapediag/`, or a .pt2 file. Raises `Error` if it is neither."""
    result = opened(path)
    # The file may be gone or overwritten by the time that this is wanted.
    _ = result.report
    return result


def opened(path: str | os.PathLike[str] | None) -> Result:
    """As `load`, for a command that may never need the whole report."""
    result = Result(Embedded().newest() if path is None else Path(path).absolute())
    # A bad file should fail here, and not at some later attribute.
    _ = result._brief
    return result


def explains_failure(report: report_pb2.Report) -> bool:
    """Whether the program failed, and every error in the report is a shape problem that it can name."""
    kinds = {each.kind for each in report.findings if each.severity == "error"}
    return report.outcome == "error" and bool(kinds) and kinds.isdisjoint(("not_shape", "unknown"))


def profile_request(trace_id: str, top: int, spans: bool) -> pb.ProfileRequest:
    if top < 1:
        raise Error(f"the number of rows must be at least 1, not {top}")
    return pb.ProfileRequest(trace_id=trace_id, top=min(top, 2**31), spans=spans)


def encoded(text: str | bytes) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else text


def writable_place(output: str | os.PathLike[str]) -> Path:
    """Check, before any work is done, that a trace can go there and would replace only a trace."""
    try:
        path = Path(output).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch()
            path.unlink()
        elif not path.is_file():
            raise Error(f"cannot write a trace to {output}: it is not a regular file")
        else:
            with path.open("r+b") as file:
                require_free(file.fileno(), output)
                if start := file.read(64):
                    Trace.from_bytes(start)
    except OSError as error:
        raise Error.from_os(f"write {output}", error) from None
    except TraceFormatError:
        raise Error(f"{output} exists and is not a trace, so it will not be overwritten") from None
    return path


def import_log(log: str | os.PathLike[str], output: str | os.PathLike[str] | None = None) -> Result:
    """Make a trace from a TORCH_TRACE log or folder, at `output` or in `.shapediag/`."""
    place = None if output is None else writable_place(output)
    data = convert_log(Path(log))
    place = place or Embedded().new_place(Path(log).name)
    try:
        place.write_bytes(data)
    except OSError as error:
        raise Error.from_os(f"write {place}", error) from None
    return load(place)
