"""Ties an error text to the events of a trace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1.report_pb2 import Finding, Report
from shapediag_server import analysis
from shapediag_server.torchtext.messages.classify import Located, Match, classify
from shapediag_server.torchtext.messages.tracebacks import Chain

_MOST_SYMBOLS = 4


@dataclass(frozen=True)
class _RecordedError:
    # Its compile's label; empty for an error at run time.
    compile: str
    match: Match | None
    headline: str


def tie(finding: Finding, error: Located, trace: Trace) -> list[Finding]:
    """The trace's findings for this error, or else `finding` with what little the trace adds."""
    headlines = _headlines(error.chain)

    def same(recorded: _RecordedError) -> bool:
        if recorded.match is None:
            return recorded.headline in headlines
        return _same_message(error.match, recorded.match)

    held = _held(trace, same)
    if findings := _diagnosed(held, trace, finding.kind):
        return findings
    if held:
        finding.notes.append("the trace holds this error, but adds nothing to it")
        return [finding]
    finding.notes.append("the trace does not hold this error")
    for symbol in error.match.symbols[:_MOST_SYMBOLS]:
        _add_birth(finding, symbol, trace)
    return [finding]


def findings_for(chain: Chain, trace: Trace) -> list[Finding]:
    """For words that are not known: the trace may hold the same exception, and know more."""
    headlines = _headlines(chain[:1])
    return _diagnosed(_held(trace, lambda recorded: recorded.headline in headlines), trace, "")


def tie_recompiles(finding: Finding, trace: Trace) -> list[Finding]:
    function = finding.related[-1].place.function
    labels = {row.label for row in trace.record.compiles if function in (row.code_name, row.function)}
    found = [
        _copy(candidate)
        for candidate in trace.view(_report).findings
        if candidate.kind in ("recompile", "specialization") and labels.intersection(candidate.compiles)
    ]
    if len(labels) > 1 and found:
        return found
    finding.notes.append(f"the trace does not hold a recompile of {function}")
    return [finding]


def _report(trace: Trace) -> Report:
    return analysis.diagnose(trace)


def _errors(trace: Trace) -> list[_RecordedError]:
    errors = []
    for _, event in trace.events("error"):
        # The generated stubs mistake the message named Exception for Python's own.
        chain: Sequence[Any] = event.error.chain
        for raised in chain:
            text = f"{raised.type}: {raised.message}"
            errors.append(_RecordedError(trace.compile(event.compile).label, classify(text), _headline(text)))
    return errors


def _held(trace: Trace, same: Callable[[_RecordedError], bool]) -> list[_RecordedError]:
    return [recorded for recorded in trace.view(_errors) if same(recorded)]


def _headline(text: str) -> str:
    return " ".join(text.strip().partition("\n")[0].split())


def _headlines(chain: Chain) -> set[str]:
    return {_headline(raised.message) for raised in chain}


def _same_message(pasted: Match, recorded: Match) -> bool:
    """Addresses differ between runs and pastes get cut short, so only what was read is compared."""
    if pasted.family != recorded.family:
        return False
    if pasted.groups:
        return pasted.groups.items() <= recorded.groups.items()
    if pasted.kind == "not_shape":
        return pasted.line in recorded.line
    return pasted.marker == recorded.marker


def _diagnosed(held: list[_RecordedError], trace: Trace, kind: str) -> list[Finding]:
    if not held:
        return []
    labels = {recorded.compile for recorded in held}
    candidates = [
        finding
        for finding in trace.view(_report).findings
        if not finding.compiles or "" in labels or labels.intersection(finding.compiles)
    ]
    found = [finding for finding in candidates if finding.kind == kind]
    # The trace knows more than the text, and may have given the error another kind.
    errors = [finding for finding in candidates if finding.severity == "error"]
    return [_copy(finding) for finding in found or (errors if len(errors) == 1 else [])]


def _add_birth(finding: Finding, symbol: str, trace: Trace) -> None:
    try:
        histories = analysis.why(trace, symbol).histories
    except analysis.QueryError:
        return
    for history in histories[:2]:
        for birth in history.steps[:1]:
            added = finding.related.add()
            added.CopyFrom(birth)
            added.note = (
                f"{symbol} in the trace's compile {history.compile} (names repeat across runs): {birth.note}"
            )


def _copy(finding: Finding) -> Finding:
    copy = Finding()
    copy.CopyFrom(finding)
    return copy
