"""Settles what a text holds into one diagnosis for each distinct error, and for each reason to recompile."""

from __future__ import annotations

from dataclasses import dataclass, replace

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.pasted import errors, recompiles
from shapediag_server.analysis.findings.pipeline.identity import identified
from shapediag_server.torchtext.messages import clues, recompile_log
from shapediag_server.torchtext.messages.classify import Located, Reading, precedence
from shapediag_server.torchtext.messages.recompile_log import Recompiles

# These errors list a guard as a log does, but nothing was compiled again.
_QUOTE_A_GUARD = ("new_guard_fails", "guard_fails_at_once")


@dataclass(frozen=True)
class Told:
    """A diagnosis, and the part of the text that it came from."""

    diagnosis: Diagnosis
    origin: Located | Recompiles


def told(reading: Reading) -> list[Told]:
    """Errors about shapes come first, then other errors, then recompiles."""
    raised = _distinct(reading.located)
    logged = [Told(recompiles.diagnosis(each), each) for each in recompile_log.recompiles(reading.lines)]
    if any(error.match.family in _QUOTE_A_GUARD for error in raised):
        logged = [each for each in logged if isinstance(each.origin, Recompiles) and each.origin.function]
    logged.sort(key=lambda each: each.diagnosis.severity == "note")
    if logged:
        if any(error.match.family == "recompile_limit" and error.raised.type for error in raised):
            logged[0] = Told(replace(logged[0].diagnosis, severity="error"), logged[0].origin)
        raised = [error for error in raised if not _is_logged_recompile(error)]
    raised.sort(key=lambda error: precedence(error.match))
    every = [Told(errors.diagnosis(error, reading, alone=len(raised) == 1), error) for error in raised]
    every += [each for each in logged if not raised or each.diagnosis.severity != "note"]
    origins = {each.diagnosis: each.origin for each in every}
    return list(map(Told, identified(list(origins)), origins.values()))


def _is_logged_recompile(error: Located) -> bool:
    return error.match.kind == "recompile" and error.match.family not in _QUOTE_A_GUARD


def _distinct(located: list[Located]) -> list[Located]:
    """Each rank prints the same error, and torch logs some errors before it raises them."""
    by_message: dict[tuple[object, ...], dict[tuple[str, int] | None, Located]] = {}
    for error in located:
        match = error.match
        details = tuple(sorted(match.groups.items())) or (
            match.marker if match.kind != "not_shape" else match.line
        )
        frames = clues.user_stack(error.chain).frames
        places = by_message.setdefault((match.family, details), {})
        places[(frames[-1].file, frames[-1].line) if frames else None] = error
    return [
        error
        for places in by_message.values()
        for where, error in places.items()
        if where or len(places) == 1
    ]
