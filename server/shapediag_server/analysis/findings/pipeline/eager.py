"""What eager mode made of the call that failed, as part of the error's diagnosis."""

from __future__ import annotations

from dataclasses import replace

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.pipeline import torch_bugs
from shapediag_server.analysis.findings.suggestions import AskEager, OtherInputs
from shapediag_server.analysis.model.errors import reruns
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.places import line_key
from shapediag_server.analysis.wording.phrases import brief

# A reader of these may well suspect the call itself.
_SUSPICIOUS = ("shape_mismatch", "division_by_zero", "runtime_assert", "symbolic_unsupported", "unknown")


def with_eager(failure: Failure, found: Diagnosis) -> Diagnosis:
    rerun = reruns.eager(failure)
    if rerun.passed:
        found = _less(found, AskEager, OtherInputs)
        if not found.is_torchs_bug and torch_bugs.fails_inside_torch(failure, found):
            return found.plus(torch_bugs.PROBABLY)
        return _first(found, "this call works in eager mode") if found.kind in _SUSPICIOUS else found
    at_cause = found.cause is not None and line_key(found.cause.place) == line_key(rerun.place)
    if rerun.alike or (rerun.raised and at_cause and not failure.is_about_symbols):
        found = replace(_less(found, AskEager), title=f"eager mode fails too: {found.title}")
        limit = "" if found.kind == "not_shape" else ", or a real limit on its sizes"
        return _first(found, f"compiling is not the cause: this is the program's own bug{limit}")
    if rerun.raised:
        return _first(
            replace(_less(found, AskEager), title=f"eager mode fails too, in another way; {found.title}"),
            f"mend that first: eager mode raises {rerun.detail}"
            + (f" ({brief(rerun.place)})" if rerun.place else ""),
        )
    if rerun.outcome and found.kind in _SUSPICIOUS:
        return found.plus(f"eager mode gave no answer: {rerun.detail or 'it did not finish'}")
    return found


def _less(found: Diagnosis, *forms: type) -> Diagnosis:
    return replace(
        found, suggestions=tuple(each for each in found.suggestions if not isinstance(each, forms))
    )


def _first(found: Diagnosis, note: str) -> Diagnosis:
    return replace(found, notes=(note, *found.notes))
