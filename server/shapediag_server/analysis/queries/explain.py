"""`explain`: what an error text means, and what a trace of the same run adds to it."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Step
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.findings.pasted.pipeline import Told, told
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.findings.suggestions import Inquiry
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.why import provenance
from shapediag_server.torchtext.messages.classify import Located, Match, Reading, classify, read
from shapediag_server.torchtext.messages.excerpts import MOST_BYTES, excerpt
from shapediag_server.torchtext.messages.pasted import UnreadableTextError
from shapediag_server.torchtext.messages.recompile_log import Recompiles
from shapediag_server.torchtext.messages.spelling import spoken
from shapediag_server.torchtext.messages.tracebacks import Chain

_MOST_SYMBOLS = 4


@dataclass(frozen=True)
class _RecordedError:
    # Its compile's label; empty for an error at run time.
    compile: str
    match: Match | None
    headline: str


def explain(text: str | bytes, program: Program | None = None) -> list[out.Finding]:
    """One finding for each distinct error, those about shapes first; none when nothing is recognised.

    With a program that holds the same error, the program's own findings are returned in its place.
    Raises UnreadableTextError for binary data.
    """
    text, is_cut = excerpt(text if isinstance(text, bytes) else text.encode(errors="replace"))
    reading = read(text)
    diagnoses = _from_text(reading) if program is None else list(dict.fromkeys(_with_trace(reading, program)))
    if is_cut:
        limit = f"only the first and the last {MOST_BYTES >> 21} MiB of the text's errors and compiler logs were read"
        if not diagnoses:
            raise UnreadableTextError(
                f"{limit}, and nothing in them is recognised; cut it to the part that matters"
            )
        diagnoses[0] = diagnoses[0].plus(limit)
    return list(map(finding, diagnoses))


def _from_text(reading: Reading) -> list[Diagnosis]:
    diagnoses = [each.diagnosis.plus(_trace_command(each)) for each in told(reading)]
    if diagnoses and reading.unrecognised:
        other = spoken(reading.unrecognised[-1][-1].lines[0], 100)
        diagnoses[0] = diagnoses[0].plus(f"the text also holds an error that is not recognised: {other}")
    return diagnoses


def _trace_command(each: Told) -> Inquiry | None:
    if each.diagnosis.kind == "not_shape":
        return None
    frames = each.origin.chain[-1].frames if isinstance(each.origin, Located) else []
    script = next((frame for frame in frames[:1] if frame.function == "<module>"), None)
    known = script and script.file.endswith(".py") and not script.library and not script.torch
    target = shlex.quote(script.file) if script and known else "YOUR_SCRIPT.py"
    return Inquiry(f"record a trace: shapediag trace {target}", when="for the line that caused it")


def _with_trace(reading: Reading, program: Program) -> Iterator[Diagnosis]:
    every = told(reading)
    for each in every:
        if isinstance(each.origin, Located):
            yield from _tie_error(each.diagnosis, each.origin, program)
    for chain in reading.unrecognised:
        yield from _tie_unrecognised(chain, program)
    for each in every:
        if isinstance(each.origin, Recompiles):
            if function := each.origin.function:
                yield from _tie_recompiles(each.diagnosis, function.function, program)
            else:
                yield each.diagnosis.plus("the text names no function to look for in the trace")


def _tie_error(diagnosis: Diagnosis, error: Located, program: Program) -> list[Diagnosis]:
    """The program's diagnoses of this error, or else the text's with what little the trace adds."""
    headlines = _headlines(error.chain)

    def same(recorded: _RecordedError) -> bool:
        if recorded.match is None:
            return recorded.headline in headlines
        return _same_message(error.match, recorded.match)

    held = _held(program, same)
    if diagnosed := _diagnosed(held, program, diagnosis.kind):
        return diagnosed
    if held:
        return [diagnosis.plus("the trace holds this error, but adds nothing to it")]
    births = (_births(symbol, program) for symbol in error.match.symbols[:_MOST_SYMBOLS])
    return [diagnosis.plus("the trace does not hold this error", births)]


def _tie_unrecognised(chain: Chain, program: Program) -> list[Diagnosis]:
    """For words that are not known: the trace may hold the same exception, and know more."""
    headlines = _headlines(chain[:1])
    return _diagnosed(_held(program, lambda recorded: recorded.headline in headlines), program, "")


def _tie_recompiles(diagnosis: Diagnosis, function: str, program: Program) -> list[Diagnosis]:
    compiles = [each for each in program.compiles if function in (each.row.code_name, each.row.function)]
    labels = {each.label for each in compiles}
    # One compile in each of several ranks is no recompile.
    recompiled = len(labels) > len({each.trace.name for each in compiles})
    found = [
        each
        for each in program.view(findings).diagnoses
        if each.kind in ("recompile", "specialization") and labels.intersection(each.compiles)
    ]
    return (
        found
        if recompiled and found
        else [diagnosis.plus(f"the trace does not hold a recompile of {function}")]
    )


def _errors(program: Program) -> list[_RecordedError]:
    errors = []
    for trace in program.processes:
        for _, event in trace.events("error"):
            # The generated stubs mistake the message named Exception for Python's own.
            chain: Sequence[Any] = event.error.chain
            for raised in chain:
                text = f"{raised.type}: {raised.message}"
                match = classify(text, text_only=True)
                errors.append(_RecordedError(trace.label(event.compile), match, _headline(text)))
    return errors


def _held(program: Program, same: Callable[[_RecordedError], bool]) -> list[_RecordedError]:
    return [recorded for recorded in program.view(_errors) if same(recorded)]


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


def _diagnosed(held: list[_RecordedError], program: Program, kind: str) -> list[Diagnosis]:
    if not held:
        return []
    labels = {recorded.compile for recorded in held}
    candidates = [
        each
        for each in program.view(findings).diagnoses
        if not each.compiles or "" in labels or labels.intersection(each.compiles)
    ]
    found = [each for each in candidates if each.kind == kind]
    # The trace knows more than the text, and may have given the error another kind.
    errors = [each for each in candidates if each.severity == "error"]
    return found or (errors if len(errors) == 1 else [])


def _births(symbol: str, program: Program) -> Iterator[Step]:
    try:
        histories = provenance(program, symbol).histories
    except QueryError:
        return
    for history in histories[:2]:
        for birth in history.steps[:1]:
            at = birth.place
            place = Place(at.file, at.line, at.function, at.source, at.column, at.end_column, at.library)
            yield Step(
                place if birth.HasField("place") else None,
                f"{symbol} in the trace's compile {history.compile} (names repeat across runs): {birth.note}",
            )
