"""Where two rules speak of one line, which of them stands."""

from __future__ import annotations

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model import places


def deduplicate(errors: list[Diagnosis], others: list[Diagnosis]) -> tuple[list[Diagnosis], list[Diagnosis]]:
    """The diagnoses of errors and the rest, less those that one on the other side stands for."""
    # A call that an exported program refused shows the same narrowing as an error.
    blamed = {places.line_key(each.cause.place) for each in errors if each.cause}
    others = [
        each
        for each in others
        if each.root[1] not in blamed or (each.kind != "narrowed" and each.mechanism != "same_tensor")
    ]
    return _one_for_each_break(errors, others)


def _one_for_each_break(
    errors: list[Diagnosis], others: list[Diagnosis]
) -> tuple[list[Diagnosis], list[Diagnosis]]:
    """A break stands for the error that caused it, unless the line then failed in earnest."""

    def line(each: Diagnosis) -> object:
        return each.process, places.line_key(each.cause.place if each.cause else None)

    failed = {line(each) for each in errors if each.severity == "error"}
    others = [each for each in others if each.kind != "graph_break" or line(each) not in failed]
    broken = {line(each) for each in others if each.kind == "graph_break"}
    return [each for each in errors if line(each) not in broken], others


def drop_superseded(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """These kinds say that a call raises or recompiles, which is untrue where nothing checks their guard."""
    unenforced = {
        (each.root[1], label)
        for each in diagnoses
        if each.kind == "unenforced_guard" and each.severity != "note"
        for label in each.compiles
    }
    return [
        each
        for each in diagnoses
        if each.kind not in ("narrowed", "specialization", "constraint_violation")
        or each.severity == "error"
        or not each.compiles
        or not all((each.root[1], label) in unenforced for label in each.compiles)
    ]
