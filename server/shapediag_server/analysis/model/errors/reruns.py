"""How the call that ended a process fared when it was made again, apart from the recording."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.errors.failures import Failure, classified
from shapediag_server.analysis.model.places import Place
from shapediag_server.symbolic import clip
from shapediag_server.torchtext import errors


@dataclass(frozen=True)
class Rerun:
    # As in the trace. Empty if none was made.
    outcome: str = ""
    # What it raised, or why it was not made.
    detail: str = ""
    place: Place | None = None
    # It raised what the recorded call did.
    alike: bool = False
    had_symbols: bool = False

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def raised(self) -> bool:
        return self.outcome == "raised"


def row_of(trace: Trace, how: str) -> pb.Rerun:
    return next((each for each in reversed(trace.record.reruns) if each.how == how), pb.Rerun())


def eager(failure: Failure) -> Rerun:
    found = _rerun(failure, "eager")
    if found.raised and errors.is_about_tracing(found.detail):
        return Rerun("not_run", "the failed trace had left its stand-ins in the model")
    return found


def static(failure: Failure) -> Rerun:
    return Rerun() if went_away(failure) else _rerun(failure, "static")


def went_away(failure: Failure) -> bool:
    """Whether it passed when it was traced again just as the program had done."""
    return _rerun(failure, "repeated").passed


def _rerun(failure: Failure, how: str) -> Rerun:
    row = row_of(failure.trace, how) if failure.fatal else pb.Rerun()
    place = Place(row.file, row.line, row.function, row.source) if row.file else None
    recorded = (errors.headline(each.type.rpartition(".")[2], each.message) for each in failure.chain)
    same_words = not {*map(errors.without_sizes, recorded)}.isdisjoint(map(errors.without_sizes, row.details))
    # A shape rule seldom words an error as its kernel does. But torch may fail to trace a line that is wrong too.
    same_line = place is not None and places.line_key(place) == places.line_key(failure.surfaced)
    said = classified("".join(row.details[-1:])) if place is None else None
    same_sort = said is not None and failure.match is not None and said.family == failure.match.family
    alike = same_words or same_sort or (same_line and not failure.is_about_symbols)
    return Rerun(row.outcome, clip("".join(row.details[-1:]), 240), place, alike, row.had_symbols)


def with_real_values(trace: Trace) -> Trace | None:
    """The recording of that call as it went on, with questions about data answered from its own."""
    try:
        found = Trace.from_bytes(row_of(trace, "real_values").trace)
    except TraceFormatError:
        return None
    found.record.ClearField("reruns")
    return found
