"""Tries edits, goes on from each blocker to the next, and keeps the best program that was verified."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace

from shapediag_proto.v1 import repair_pb2 as out
from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.diagnosis import SEVERITIES, Diagnosis
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.experiments import gains
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.verdicts import Judge
from shapediag_server.repairs import paring
from shapediag_server.repairs.candidates import candidates, targets
from shapediag_server.repairs.drafts import Edit

# How many edits in a row may change the findings and gain nothing.
_MOST_SIDESTEPS = 2
# Once there is a fix, this many trials in a row may fail to better it.
_PATIENCE = 8


@dataclass(frozen=True)
class Step:
    diagnosis: Diagnosis
    edit: Edit
    before: ProgramRun
    after: ProgramRun


@dataclass(frozen=True)
class State:
    """The program after some edits."""

    run: ProgramRun
    steps: tuple[Step, ...] = ()
    sidesteps: int = 0
    verification: out.Verification | None = None

    @property
    def cost(self) -> tuple[int, ...]:
        return gains.cost(self.run)

    @property
    def loss(self) -> tuple[float, ...]:
        """Orders the unsafe ones. The share of calls that is lost counts for more than warnings do."""
        found = self.verification or out.Verification()
        share = found.calls_lost / max(found.calls_lost + found.calls_agreed, 1)
        return (
            *self.cost[:2],
            round(share, 2),
            sum(bool(each.edit.loss) for each in self.steps),
            *self.cost[2:],
        )


class _Enough(Exception):
    """Further trials are unlikely to pay."""


class Search:
    def __init__(self, runner: Runner, judge: Judge, unsafe: bool, most_trials: int, root: str) -> None:
        self._runner, self._judge, self._unsafe, self._most_trials, self._root = (
            runner,
            judge,
            unsafe,
            most_trials,
            root,
        )
        self.start = self.furthest = State(judge.original)
        # The best of each kind so far.
        self.safe: State | None = None
        self.lossy: State | None = None
        self.tried: list[out.Rejected] = []
        self.stopped = ""
        self.faults: list[str] = []
        self._seen = {self.start.run.files.key}
        self._lost_gambles: list[Edit] = []
        self._trials = self._since_gain = 0

    @property
    def best(self) -> State | None:
        """Inputs are given up only to mend what no safe edit does, and never merely to save a graph."""
        if self._unsafe and self.lossy and self.goes_further:
            return self.lossy
        return self.safe

    @property
    def goes_further(self) -> bool:
        return bool(self.lossy and self.lossy.cost[:-2] < (self.safe or self.start).cost[:-2])

    def run(self) -> None:
        try:
            with contextlib.suppress(_Enough):
                self._explore(self.start)
            self._pare()
        except Stopped as reason:
            self.stopped = str(reason)

    def _explore(self, state: State) -> bool:
        """Whether it came to a safe fix. That is then bettered, and nothing beside it is tried."""
        doubtful = []
        for diagnosis in targets(state.run):
            for edit in candidates(state.run, diagnosis, self._root, self.faults):
                if (new := self._try(state, diagnosis, edit)) is None:
                    continue
                if new is self.safe:
                    self._explore(new)
                    return True
                if new.sidesteps:
                    doubtful.append(new)
                elif self._explore(new):
                    return True
        return any(self._explore(each) for each in doubtful)

    def _try(self, state: State, diagnosis: Diagnosis, edit: Edit) -> State | None:
        """The state to go on from, if there is one."""
        if any(each.edit in self._lost_gambles for each in state.steps):
            return None
        files = state.run.files.but(edit.files)
        repeated = edit.is_example and any(each.edit.is_example for each in state.steps)
        if repeated or files.key in self._seen or not files.changes_from(state.run.files):
            return None
        self._seen.add(files.key)
        if self._trials >= self._most_trials:
            self.stopped = f"it reached its limit of {counted(self._most_trials, 'trial')}"
            raise _Enough
        if (self.safe or self.lossy) and self._since_gain >= _PATIENCE:
            raise _Enough
        self._trials, self._since_gain = self._trials + 1, self._since_gain + 1
        with contextlib.closing(self._run(files, f"trying: {edit.words}")) as run:
            new = State(run, (*state.steps, Step(diagnosis, edit, state.run, run)))
            goes_on = False
            verdict, reason = (
                "not_fixed",
                gains.why_not_fixed(state.run, run, gains.repair_targets(state.run)),
            )
            if run.obstacle:
                verdict, reason = "unknown", run.obstacle
            elif not reason or _may_accept_more(state, diagnosis, run):
                new = replace(new, verification=(found := self._verify(new)))
                goes_on = found.verdict == "verified" and self._keep(new)
                if new is self.safe:
                    return new
                if found.verdict == "differs":
                    self._lost_gambles += [each.edit for each in new.steps if each.edit.is_gamble][-1:]
                verdict, reason = found.verdict, found.reason or next(iter(found.losses), "")
        self.tried.append(
            out.Rejected(finding=diagnosis.id, change=edit.words, verdict=verdict, reason=reason)
        )
        if new.verification is None:
            return self._onward(state, new)
        return new if goes_on else None

    def _run(self, files: Files, activity: str) -> ProgramRun:
        self._runner.activity = activity
        run = self._runner.start(files)
        self._judge.prepare(files)
        return self._runner.judge_status(run.wait())

    def _verify(self, state: State) -> out.Verification:
        self._runner.activity = "comparing with eager mode"
        earlier = [each.after for each in state.steps[:-1]]
        found = self._judge.verify(state.run, gains.repair_targets(self.start.run), earlier)
        if found.verdict == "verified" and (
            known := [each.edit.loss for each in state.steps if each.edit.loss]
        ):
            found.safety, found.losses[:] = "unsafe", [*known, *found.losses]
        return found

    def _keep(self, new: State) -> bool:
        """Whether to go on from it. A later edit may win back the inputs that a finding still costs."""
        assert new.verification is not None
        if new.verification.safety == "safe":
            self.safe, self._since_gain = new, 0
            return True
        if not self.lossy or new.loss < self.lossy.loss:
            self.lossy, self._since_gain = new, 0
        for_good = any(each.edit.loss for each in new.steps)
        return new is self.lossy and (self._unsafe or (bool(new.run.problems) and not for_good))

    def _onward(self, state: State, new: State) -> State | None:
        """An edit that repairs nothing by itself may still have cleared the way."""
        old, run = targets(state.run), new.run
        found = targets(run)
        if gains.concealment(self.start.run, run) or (run.failed and not state.run.failed) or not found:
            return None
        if run.failed and found[0].kind in (*UNEXPLAINED, "shape_mismatch"):
            return None
        if {(each.id, each.title) for each in found} >= {(each.id, each.title) for each in old}:
            return None
        if run.failed and _is_elsewhere(found[0], new):
            self.furthest = max(self.furthest, new, key=lambda each: len(each.steps))
            return new
        if state.sidesteps >= _MOST_SIDESTEPS or (
            not run.failed and not state.run.failed and new.cost[:-2] > state.cost[:-2]
        ):
            return None
        return replace(new, sidesteps=state.sidesteps + 1)

    def _pare(self) -> None:
        """A later edit may have made an earlier one needless."""
        for position in reversed(range(len(self.best.steps) - 1 if self.best else 0)):
            best = self.best
            assert best is not None and best.verification is not None
            step = best.steps[position]
            if (
                files := paring.without(best.run.files, step.before.files, step.after.files)
            ) is None or files.key in self._seen:
                continue
            with contextlib.closing(self._run(files, f"trying without: {step.edit.words}")) as run:
                less = State(run, _without(best.steps, position))
                if less.cost > best.cost:
                    continue
                less = replace(less, verification=(found := self._verify(less)))
            if found.verdict == "verified" and less.loss <= best.loss:
                if found.safety == "safe":
                    self.safe = less
                else:
                    self.lossy = less


def _may_accept_more(state: State, diagnosis: Diagnosis, run: ProgramRun) -> bool:
    """Behind a guard that narrows an export there is often a milder one, and only calls can tell."""
    is_gone = all(_line(each) != _line(diagnosis) for each in run.problems)
    return diagnosis.kind == "narrowed" and state.verification is not None and not run.failed and is_gone


def _without(steps: tuple[Step, ...], position: int) -> tuple[Step, ...]:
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
