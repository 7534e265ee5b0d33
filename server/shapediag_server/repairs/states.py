"""The program after some edits, and whether an edit that is no fix has brought one nearer."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from shapediag_proto.v1 import repair_pb2 as out
from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.diagnosis import SEVERITIES, Diagnosis
from shapediag_server.editing.drafts import Edit
from shapediag_server.experiments import gains
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.screening import Screens
from shapediag_server.repairs.candidates import targets

# How many edits in a row may change the findings and gain nothing.
_MOST_STEPS_WITHOUT_PROGRESS = 2
_MOST_LOOKED_AT, _MOST_ALIKE = 40, 3
_CALL = re.compile(rb"(\w+)\(")


@dataclass(frozen=True)
class Step:
    diagnosis: Diagnosis
    edit: Edit
    before: RunRecord
    after: RunRecord


@dataclass(frozen=True)
class State:
    """The program after some edits."""

    run: RunRecord
    # Those of the last whole run on the way here, which is `run` unless that was only screened.
    screens: Screens
    steps: tuple[Step, ...] = ()
    steps_without_progress: int = 0
    verification: out.Verification | None = None
    # It has fewer problems and no fewer graphs. It is judged only if no further edit does better.
    awaits_verdict: bool = False

    @property
    def is_screened(self) -> bool:
        return self.run is not self.screens.run

    @property
    def cost(self) -> gains.Cost:
        return gains.cost(self.run)

    @property
    def loss(self) -> tuple[float, ...]:
        """Orders the unsafe ones. A further edit is worth making only for a good share of the calls that are lost."""
        found, cost = self.verification or out.Verification(), self.cost
        share = found.calls_lost / max(found.calls_lost + found.calls_agreed, 1)
        known = sum(bool(each.edit.loss) for each in self.steps)
        return (
            cost.failed,
            cost.abandoned,
            round(share, 1),
            known,
            len(self.steps),
            cost.problems,
            cost.graphs,
        )


def onward(state: State, new: State, first: RunRecord) -> State | None:
    """An edit that repairs nothing by itself may still have cleared the way. `first` compares with both."""
    old, run = targets(state.run), new.run
    found = targets(run)
    if gains.concealment(first, run) or (run.failed and not state.run.failed) or not found:
        return None
    if run.failed and found[0].kind in (*UNEXPLAINED, "shape_mismatch"):
        return None
    if {(each.id, each.title) for each in found} >= {(each.id, each.title) for each in old}:
        return None
    if fails_further_on(state, new):
        return replace(new, steps_without_progress=0)
    if not run.failed and new.cost.faults < state.cost.faults and new.cost.graphs <= state.cost.graphs:
        return new
    if new.steps[-1].edit.is_guess and not all(_is_elsewhere(each, new) for each in found):
        return None
    if state.steps_without_progress >= _MOST_STEPS_WITHOUT_PROGRESS or (
        not run.failed and not state.run.failed and new.cost.faults > state.cost.faults
    ):
        return None
    return replace(new, steps_without_progress=state.steps_without_progress + 1)


def fails_further_on(state: State, new: State) -> bool:
    """Whether its error is at a line that no earlier finding or edit has to do with."""
    error = targets(new.run)[0]
    return new.run.failed and _is_elsewhere(error, new) and _line(error) not in map(_line, targets(state.run))


def like_last_edit(state: State, edits: Iterable[tuple[Diagnosis, Edit]]) -> Iterator[tuple[Diagnosis, Edit]]:
    """Where a rewrite only moved the error to another line: the first few edits that add the same calls."""
    if not (state.steps and state.run.failed and (last := state.steps[-1]).edit.is_guess):
        return
    if wanted := _added_calls(last.edit, last.before):
        first = itertools.islice(edits, _MOST_LOOKED_AT)
        yield from itertools.islice(
            (each for each in first if _added_calls(each[1], state.run) == wanted), _MOST_ALIKE
        )


def _added_calls(edit: Edit, before: RunRecord) -> set[bytes]:
    return {
        name
        for path, new in edit.files.items()
        for name in Counter(_CALL.findall(new)) - Counter(_CALL.findall(before.files.read(path) or b""))
    }


def why_not_fixed(before: RunRecord, after: RunRecord) -> str:
    return gains.why_not_fixed(before, after, gains.repair_targets(before))


def needs_more(before: RunRecord, after: RunRecord) -> bool:
    """Of two causes of the same recompiles, repairing one saves no graph."""
    recompiles = any(each.kind in ("recompile", "specialization") for each in gains.repair_targets(after))
    return (
        recompiles
        and not gains.gain(before, after)
        and not any(each.kind == "wrong_result" for each in before.problems)
    )


def may_accept_more(state: State, diagnosis: Diagnosis, run: RunRecord) -> bool:
    """Behind a guard that narrows an export there is often a milder one, and only calls can tell."""
    is_gone = all(_line(each) != _line(diagnosis) for each in run.problems)
    return diagnosis.kind == "narrowed" and state.verification is not None and not run.failed and is_gone


def without(steps: tuple[Step, ...], position: int) -> tuple[Step, ...]:
    """The next step now answers for the graver of their two findings."""
    gone, heir = steps[position : position + 2]
    graver = min(heir.diagnosis, gone.diagnosis, key=lambda each: SEVERITIES.index(each.severity))
    return *steps[:position], replace(heir, diagnosis=graver), *steps[position + 2 :]


def _is_elsewhere(error: Diagnosis, state: State) -> bool:
    """Whether it is neither at a line that was blamed on the way, nor at one that the last edit wrote."""
    if any(_line(each.diagnosis) == _line(error) for each in state.steps):
        return False
    place, last = error.cause and error.cause.place, state.steps[-1]
    changes = last.after.files.changes_from(last.before.files)
    return not place or not any(each.is_at(place.file) and each.wrote(place.line) for each in changes)


def _line(diagnosis: Diagnosis) -> tuple[str, str]:
    """By its text, since edits move lines."""
    place = diagnosis.cause and diagnosis.cause.place
    return (place.file, place.source) if place else ("", diagnosis.title)
