"""Judges a change by three questions: is it the same program, does it compile rightly, and did it help?"""

from __future__ import annotations

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import report_pb2
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.experiments import confining, gains, own_calls, recorded_results, wording
from shapediag_server.experiments.comparison import Comparison
from shapediag_server.experiments.experiment import Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.reach import Reach
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.reference import Reference
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.same_program import Objection, SameProgram
from shapediag_server.experiments.templates import Made, Variant
from shapediag_server.experiments.untried_sizes import untried_limits, untried_losses

Outcome = pb.Outcome
_GRAVEST_FIRST = ("differs", "not_fixed", "unknown")


def unseen_change(runner: Runner, original: ProgramRun, changed: Files) -> str:
    """Without confinement an edit reaches only the imports of the first process. Empty if that is enough."""
    if runner.launcher.confinement.protection:
        return ""
    if len(original.program.processes) > 1:
        return "it compiles in child processes, and with --unconfined no change reaches those"
    others = [os.path.basename(path) for path in changed.edited if not path.endswith(".py")]
    return (
        f"with --unconfined only changes to Python files reach the program, and not {others[0]}"
        if others
        else ""
    )


class Judge:
    def __init__(self, runner: Runner, original: ProgramRun) -> None:
        self._runner, self.original = runner, original
        self._reference: Reference | None = None

    def prepare(self, changed: Files) -> Reference:
        """Start the reference, which then runs beside whatever comes next. It watches what this change removes."""
        if not self._reference:
            watching = Reach(changed.changes_from(self.original.files)).old.order
            self._reference = Reference(self._runner, self.original, watching)
        return self._reference

    def verify(
        self,
        run: ProgramRun,
        goals: list[Diagnosis],
        steps: Sequence[RunRecord] = (),
        must_all_run: bool = True,
    ) -> out.Verification:
        """`goals` are the findings of the original, of which one must be gone. `steps` led to this run."""
        self._runner.judge_status(run)
        found = out.Verification(
            before=self.original.tally, after=run.tally, remaining=map(finding, run.problems)
        )
        shortfall = gains.why_not_fixed(self.original, run, goals)
        if reason := run.obstacle or unseen_change(self._runner, self.original, run.files):
            found.verdict, found.reason = "unknown", reason
            del found.remaining[:]
            return found
        if run.program.main.outcome == "timeout":
            found.verdict, found.reason = "unknown", run.failure
            return found
        objections = [Objection("not_fixed", shortfall)] * bool(shortfall)
        if run.sites and (not run.failed or run.observation.exit_status):
            verification = _Verification(
                self._runner, self.prepare(run.files), self.original, steps, run, found
            )
            try:
                objections = verification.objections(shortfall, bool(goals), must_all_run)
            except Unanswered as reason:
                objections.append(
                    Objection("unknown", f"a worker was lost while calls were compared: {reason}")
                )
                self._drop_dead_reference()
        else:
            objections.append(
                Objection(
                    "unknown",
                    "it makes no call that an experiment can watch, to torch.compile or an exporter",
                )
            )
        _conclude(found, objections)
        return found

    def _drop_dead_reference(self) -> None:
        if self._reference:
            self._reference.run.close()
            self._reference = None


def _conclude(found: out.Verification, objections: list[Objection]) -> None:
    if not objections:
        found.verdict, found.safety = "verified", "unsafe" if found.losses else "safe"
        return
    gravest = min(objections, key=lambda each: _GRAVEST_FIRST.index(each.verdict))
    found.verdict, found.reason, found.gain = gravest.verdict, gravest.reason, ""
    if gravest.verdict == "differs":
        found.reason = f"for {gravest.call_text}, {gravest.reason}" if gravest.call else gravest.reason
        caller = gravest.call.caller if gravest.call else pb.Caller()
        found.difference.CopyFrom(
            out.Difference(
                call=gravest.call_text,
                detail=gravest.reason,
                place=report_pb2.Place(file=caller.file, line=caller.line) if caller.file else None,
                comparison=gravest.comparison,
            )
        )
        if gravest.unchanged_too is not None:
            found.difference.unchanged_too = gravest.unchanged_too


class _Verification:
    def __init__(
        self,
        runner: Runner,
        reference: Reference,
        original: ProgramRun,
        steps: Sequence[RunRecord],
        run: ProgramRun,
        found: out.Verification,
    ) -> None:
        self._runner, self._reference, self._run, self._found = runner, reference, run, found
        self._original, self._steps = original, steps
        self._reach = Reach(run.files.changes_from(original.files))

    def objections(self, shortfall: str, has_goals: bool, must_all_run: bool) -> list[Objection]:
        """It fills in what was compared, and the gain."""
        found = [Objection("not_fixed", shortfall)] * bool(shortfall)
        if reason := self._why_no_reference():
            return [*found, Objection("unknown", reason)]
        with contextlib.closing(
            SameProgram(self._runner, self._reference, self._run, self._reach)
        ) as self._same:
            of_program = list(self._same.objections())
            self._same.release()
            if self._run.failed or any(each.verdict == "differs" for each in of_program):
                return [*of_program, *found]
            self._comparison = Comparison(
                self._reference, self._original, self._steps, self._run, self._reach
            )
            self._comparison.excuse(self._same.sites_with_other_inputs)
            outcomes = (each.outcome for each in self._comparison.made)
            recorded_results.settle(outcomes, self._run, lambda: self._same.new)
            if differences := list(self._differences()):
                return differences
            doubts = [*of_program, *self._doubts()]
        found = [*self._of_gain(shortfall, has_goals), *self._of_dropped_calls(), *self._of_uncompiled()]
        if not (found or doubts) and must_all_run:
            doubts = [Objection("unknown", gap) for gap in self._unreached()]
        if not (found or doubts):
            lost = [*self._lost(), *self._comparison.other_arguments_with_status(Outcome.RAISED)]
            untried = itertools.islice(untried_losses(self._original, self._run, self._comparison), 2)
            self._found.calls_lost = len(lost)
            self._found.losses[:] = wording.losses(lost, self._run.sites) or list(untried)
        self._tell_extent()
        return [*found, *doubts]

    def _why_no_reference(self) -> str:
        eager = self._reference.run
        if eager.obstacle:
            return f"in eager mode, {eager.obstacle}"
        for site in (each for key, each in self._run.sites.items() if key not in eager.sites):
            if eager.failed:
                return f"the unchanged program fails in eager mode before it calls {site.function}: {eager.failure}"
            return f"the change compiles {site.function}, which has no counterpart in the unchanged program"
        return ""

    def _differences(self) -> Iterator[Objection]:
        """The smallest departure from a call of the program's own is the easiest to read."""
        comparison = self._comparison
        differing = sorted(comparison.same_with_status(Outcome.DIFFERS), key=Made.strangeness)
        for each in (differing or comparison.other_arguments_with_status(Outcome.DIFFERS))[:1]:
            yield Objection(
                "differs",
                each.outcome.against_reference.detail,
                each.call,
                wording.call_text(each.call, each.variant),
            )
            return
        for each in sorted(comparison.with_status(Outcome.DIFFERS), key=Made.strangeness)[:1]:
            before = (
                comparison.repeat([each], self._original, 1)[0].status if self._can_ask_original else None
            )
            too = {Outcome.DIFFERS: True, Outcome.PASSED: False}.get(before or Outcome.SKIPPED)
            text = wording.call_text(each.call, each.variant)
            yield Objection("differs", each.outcome.detail, each.call, text, "compiled", too)

    @property
    def _can_ask_original(self) -> bool:
        return self._original.can_answer and not self._original.failed

    def _of_gain(self, shortfall: str, has_goals: bool) -> Iterator[Objection]:
        """Where the runs themselves show none, it may lie in the calls that the two serve."""
        found, is_hidden = self._found, gains.concealment(self._original, self._run)
        found.gain = "" if shortfall else gains.gain(self._original, self._run)
        if not found.gain and not is_hidden and self._can_ask_original:
            right = self._comparison.with_status(Outcome.PASSED)
            before = self._comparison.repeat(right, self._original)
            if mended := sum(old.status == Outcome.DIFFERS for old in before):
                found.gain, shortfall = f"{counted(mended, 'call')} had wrong results, and now none", ""
            elif any(each.kind == "wrong_result" for each in self._original.problems):
                shortfall = "it does not serve the calls that had wrong results"
            elif more := [
                new
                for new, old in zip(right, before, strict=True)
                if _is_served(new.outcome) and _is_unserved(old)
            ]:
                found.gain = f"it accepts {counted(len(more), 'call')} that failed or needed another graph"
        if shortfall or (has_goals and not found.gain):
            yield Objection("not_fixed", shortfall or "it saves no graph, and accepts no other size")

    def _of_dropped_calls(self) -> Iterator[Objection]:
        """A warm-up may go or change, if the changed program serves its sizes without a compile."""
        pairing, calls = self._same.pairing, self._same.old.observation.calls
        served = {each.variant for each in self._comparison.made if _is_served(each.outcome)}
        changed = [pair.reference for pair in pairing.resized if calls[pair.reference].caller.discards]
        for position in (*pairing.dropped, *changed):
            if not (calls[position].caller.discards and Variant(position) in served):
                yield Objection(
                    "not_fixed", f"it no longer makes the call {wording.call_text(calls[position])}"
                )

    def _of_uncompiled(self) -> Iterator[Objection]:
        for each in (each for each in self._comparison.made if each.outcome.uncompiled):
            function, operators = self._run.sites[each.call.site].function, listed(each.outcome.uncompiled, 3)
            yield Objection(
                "not_fixed", f"{function} now runs {operators} uncompiled, which hides the problem"
            )

    def _doubts(self) -> Iterator[Objection]:
        return (Objection("unknown", reason) for reason in self._missing_evidence())

    def _missing_evidence(self) -> Iterator[str]:
        comparison = self._comparison
        same, untried = map(comparison.same_with_status, (Outcome.PASSED, Outcome.UNTRIED))
        excused = untried + comparison.same_with_status(Outcome.NOT_COMPARABLE)
        skipped = comparison.same_with_status(Outcome.SKIPPED)
        for key, site in self._run.sites.items():
            if not any(call.site == key for call in (*self._same.agreed, *(each.call for each in same))):
                why = (each.outcome.against_reference.detail for each in excused if each.call.site == key)
                yield f"no call of {site.function} could be compared: {next(why, 'eager mode refuses each')}"
            elif (
                (comparison.code_changed or site.is_export)
                and not _resized(same, key)
                and (left := _resized(excused + skipped, key))
                and not comparison.own_sizes_suffice(key, left)
            ):
                reason = left[0].outcome.against_reference.detail or "each would have taken too long"
                yield f"no other size could be tried on {site.function}: {reason}"
            elif not any(each.call.site == key for each in comparison.with_status(Outcome.PASSED)) and (
                site.is_outer or not self._agreed_as_made(key)
            ):
                why = (
                    each.outcome.detail
                    for each in comparison.made
                    if each.call.site == key and each.outcome.detail
                )
                reason = next(why, "no graph serves one")
                yield f"no compiled call of {site.function} could be compared with eager mode: {reason}"
        agreed = {call.process for call in self._same.agreed}
        if comparison.code_changed and (unseen := self._processes_not_asked() - agreed):
            yield f"no call could be compared in {len(unseen)} of its processes"
        for limit in untried_limits(self._reach.changes, comparison):
            yield f"the change drops a limit of {limit}, and larger sizes could not be tried"
        for file, line in comparison.one_way:
            yield f"no call took both branches at {os.path.basename(file)}:{line}, which the change rewrites"

    def _agreed_as_made(self, site: str) -> bool:
        """For a function that cannot be called again, the results that two runs saved are all there is."""
        compared = recorded_results.compared(self._same.new, self._run, lambda call: call.site == site)
        return bool(compared.agreed) and not compared.detail

    def _unreached(self) -> Iterator[str]:
        """A line may run only when compiling, as a fake kernel's does. Watching for that takes another run."""
        reach = self._reach
        if reach.old.unreached or not all(map(reach.old.was_read, reach.old.files)):
            reach.old.add(self._reference.again(reach.old.order).observation.lines_run)
        for side, files in ((reach.new, self._run.files), (reach.old, self._original.files)):
            if side.unreached or not all(map(side.was_read, side.files)):
                with contextlib.closing(self._runner.start(files, side.order)) as run:
                    side.add(
                        row
                        for row in run.wait().observation.lines_run
                        if row.in_call or not self._same.old.failed
                    )
            if side.unreached:
                break
        return reach.gaps()

    def _processes_not_asked(self) -> set[str]:
        """Those whose calls are like another's, in which no further ones were made."""
        eager = self._reference.run.observation
        asked = {eager.calls[at].process for at in own_calls.in_first_process(eager)}
        return {call.process for call in eager.calls if not call.is_example} - asked

    def _lost(self) -> list[Made]:
        """A program that ran may have refused some calls already, and the change does not lose those."""
        made = self._comparison.made
        refused = [
            each
            for each in made
            if each.outcome.status in (Outcome.RAISED, Outcome.REFUSED) and each.variant.is_declared
        ]
        if not (refused and self._can_ask_original):
            return refused
        before = self._comparison.repeat(refused, self._original, len(refused))
        return [each for each, old in zip(refused, before, strict=True) if old.status != Outcome.RAISED]

    def _tell_extent(self) -> None:
        found, comparison = self._found, self._comparison
        same, right = comparison.same_with_status(Outcome.PASSED), comparison.with_status(Outcome.PASSED)
        others = [each for each in same if each.variant.sizes or each.variant.data]
        own = max(len(self._same.agreed), len(same) - len(others))
        found.calls_agreed = own + len(others)
        parts = wording.parts([each.outcome.against_reference for each in same])
        shown = listed([f"{parts} of {own} of its own calls", *self._same.found.compared], 5)
        more = wording.other_calls(others, comparison.other_arguments_with_status(Outcome.PASSED))
        found.checked.append(
            "; ".join([f"against the unchanged program, both in eager mode: {shown}", *more])
        )
        found.checked.append(f"compiled against eager mode: {counted(len(right), 'call')}")
        for site in {each.function: each for each in self._run.sites.values()}.values():
            outcomes = [
                each.outcome for each in right if self._run.sites[each.call.site].function == site.function
            ]
            if site.inner and outcomes and not any(each.uncompiled for each in outcomes):
                inner = listed([each.function for each in site.inner])
                found.checked.append(
                    f"in {counted(len(outcomes), 'call')}, {site.function} leaves all tensor computation to {inner}"
                )
        can_vary = any(each.declared or not each.is_export for each in self._run.sites.values())
        unserved, skipped = comparison.with_status(Outcome.UNSERVED), comparison.with_status(Outcome.SKIPPED)
        untried, seen = comparison.with_status(Outcome.UNTRIED), self._run.observation
        unsolved = comparison.edges.skipped
        why_no_sizes = (
            "eager mode accepted none that could be built"
            if comparison.code_changed
            or comparison.newly_declared
            or any(each.sizes for each in comparison.refused_by_eager)
            else "none varies in the program's calls"
        )
        gaps = {
            f"the GPU's own kernels: it ran on a simulated {self._runner.spec.simulate}": self._runner.spec.simulate,
            "other sizes and data in all but one of the processes that make like calls": self._processes_not_asked(),
            f"other sizes: {why_no_sizes}": can_vary
            and not (untried or skipped)
            and not any(
                each.variant.sizes for each in (same if comparison.code_changed else (*same, *right))
            ),
            f"calls that pass {listed(comparison.never_passed)}, which the changed lines name": comparison.never_passed,
            f"the compiled form of {counted(len(unserved), 'call')} that no graph served": unserved,
            f"{counted(len(skipped), 'call')} that would have taken too long": skipped,
            f"{counted(unsolved, 'condition')} that the solver had no time for": unsolved,
            f"its compiled calls after the first {seen.counted_calls}": seen.stopped_early
            and seen.counted_calls < self._same.old.observation.counted_calls,
        }
        found.unchecked.extend([*self._same.unchecked, *(text for text, applies in gaps.items() if applies)])
        excuses = (
            next(
                (
                    each.detail
                    for each in (made.outcome.against_reference, made.outcome)
                    if each.status in (Outcome.NOT_COMPARABLE, Outcome.UNTRIED)
                ),
                "",
            )
            for made in comparison.made
        )
        found.unchecked.extend(
            f"{counted(count, 'call')}, since {why}"
            for why, count in Counter(filter(None, excuses)).most_common(3)
        )
        if self._run.refusals:
            found.unchecked.append(f"the program's course where {confining.describe(self._run.refusals)}")


def _resized(made: Sequence[Made], site: str) -> list[Made]:
    return [each for each in made if each.call.site == site and each.variant.sizes]


def _is_served(outcome: pb.Outcome) -> bool:
    return outcome.status == Outcome.PASSED and not outcome.needed_compile


def _is_unserved(outcome: pb.Outcome) -> bool:
    return outcome.needed_compile or outcome.status == Outcome.RAISED
