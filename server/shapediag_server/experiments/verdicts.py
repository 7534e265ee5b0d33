"""Says whether a change repairs the program and keeps its results."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import report_pb2
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.experiments import confining, gains, own_calls, wording
from shapediag_server.experiments.comparison import Comparison, Made
from shapediag_server.experiments.experiment import Unanswered
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.reference import Reference
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import Variant

Outcome = pb.Outcome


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

    def prepare(self) -> Reference:
        """Start the reference, which then runs beside whatever comes next."""
        self._reference = self._reference or Reference(self._runner.start(self.original.files, eager=True))
        return self._reference

    def verify(
        self, run: ProgramRun, goals: list[Diagnosis], steps: Sequence[ProgramRun] = ()
    ) -> out.Verification:
        """`goals` are the findings of the original, of which one must be gone. `steps` led to this run."""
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
        if not run.failed and run.sites:
            try:
                _Verification(self._runner, self.prepare(), [self.original, *steps], run, found).fill()
            except Unanswered as reason:
                found.verdict, found.reason = (
                    "unknown",
                    f"a worker was lost while calls were compared: {reason}",
                )
                self._drop_dead_reference()
        elif not shortfall:
            found.verdict, found.reason = (
                "unknown",
                "it makes no call that an experiment can watch, to torch.compile or an exporter",
            )
        if shortfall and found.verdict != "differs":
            found.verdict, found.reason = "not_fixed", shortfall
        if found.verdict == "verified":
            found.safety, found.gain = "unsafe" if found.losses else "safe", gains.gain(self.original, run)
        return found

    def _drop_dead_reference(self) -> None:
        if self._reference:
            self._reference.run.close()
            self._reference = None


class _Verification:
    def __init__(
        self,
        runner: Runner,
        reference: Reference,
        earlier: list[ProgramRun],
        run: ProgramRun,
        found: out.Verification,
    ) -> None:
        self._runner, self._reference, self._earlier, self._run, self._found = (
            runner,
            reference,
            earlier,
            run,
            found,
        )
        self._eager = reference.run.observation
        self._own_agreed, self._own_mutated = 0, False
        self._agreed_sites: set[str] = set()
        self._agreed_processes: set[str] = set()

    def fill(self) -> None:
        found, eager = self._found, self._reference.run
        if eager.obstacle:
            found.verdict, found.reason = "unknown", f"in eager mode, {eager.obstacle}"
            return
        if missing := [each for key, each in self._run.sites.items() if key not in eager.sites]:
            found.verdict = "unknown"
            found.reason = (
                f"the unchanged program fails in eager mode before it calls {missing[0].function}: {eager.failure}"
                if eager.failed
                else f"the change compiles {missing[0].function}, which has no counterpart in the unchanged program"
            )
            return
        self._comparison = Comparison(self._reference, self._earlier, self._run)
        objections = [*self._of_own_calls(), *self._of_other_calls(), *self._doubts()]
        order = ("differs", "not_fixed", "unknown", "verified")
        found.verdict, found.reason = min(
            objections, key=lambda each: order.index(each[0]), default=("verified", "")
        )
        if found.verdict == "verified":
            lost = [(each.call, each.variant, each.outcome.detail) for each in self._lost()]
            found.calls_lost, found.losses[:] = len(lost), wording.losses(lost)
        self._tell_extent()

    def _differs(self, call: pb.ObservedCall, variant: Variant | None, detail: str) -> tuple[str, str]:
        text = wording.call_text(call, variant)
        if not self._found.HasField("difference"):
            place = (
                report_pb2.Place(file=call.caller.file, line=call.caller.line) if call.caller.file else None
            )
            self._found.difference.CopyFrom(out.Difference(call=text, detail=detail, place=place))
        return "differs", f"for {text}, {detail}"

    def _of_own_calls(self) -> Iterator[tuple[str, str]]:
        pairing, calls = self._comparison.pairing, self._eager.calls
        outcomes = list(zip(pairing.alike, self._comparison.own(pairing.alike), strict=True))
        self._own_agreed = sum(outcome.status == Outcome.PASSED for _, outcome in outcomes)
        self._agreed_sites = {
            calls[pair.reference].site for pair, outcome in outcomes if outcome.status == Outcome.PASSED
        }
        self._agreed_processes = {
            calls[pair.reference].process for pair, outcome in outcomes if outcome.status == Outcome.PASSED
        }
        self._own_mutated = any(outcome.had_mutations for _, outcome in outcomes)
        for pair, outcome in [each for each in outcomes if each[1].status == Outcome.DIFFERS][:1]:
            if self._is_steady(pair):
                yield self._differs(calls[pair.reference], None, outcome.detail)
            else:
                self._found.unchecked.append(
                    "its own calls as they were made: they differ between two eager runs"
                )
        for position in pairing.dropped:
            if not self._is_spare(position):
                yield "not_fixed", f"it no longer makes the call {wording.call_text(calls[position])}"
        for pair in (each for each in pairing.resized if not self._is_spare(each.reference)):
            yield from self._of_resized(pair)

    def _is_steady(self, pair: own_calls.CallPair) -> bool:
        """Whether that call gives the same in a second run of the reference. Its data may be unseeded."""
        call = self._eager.calls[pair.reference]
        with contextlib.closing(self._runner.start(self._earlier[0].files, eager=True)) as second:
            again = [
                own_calls.CallPair(pair.reference, at)
                for at, each in enumerate(second.wait().observation.calls)
                if (each.process, each.position) == (call.process, call.position) and each.saved
            ]
            return any(outcome.status != Outcome.DIFFERS for outcome in self._comparison.own(again, second))

    def _is_spare(self, position: int) -> bool:
        """Whether it was a warm-up, and the changed program serves it without a compile."""
        replays = (each.outcome for each in self._comparison.made if each.variant == Variant(position))
        served = any(each.status == Outcome.PASSED and not each.needed_compile for each in replays)
        return served and self._eager.calls[position].caller.discards

    def _of_resized(self, pair: own_calls.CallPair) -> Iterator[tuple[str, str]]:
        old, new = self._eager.calls[pair.reference], self._run.observation.calls[pair.own]
        instead = f"it calls {wording.call_text(new)} in place of {wording.call_text(old)}"
        if not (
            old.saved
            and new.saved
            and (old.random_before, old.random_after) == (new.random_before, new.random_after)
        ):
            yield "not_fixed" if old.caller.discards else "unknown", instead
        elif (
            outcome := self._comparison.own([pair], overlap=own_calls.is_padded(old, new))[0]
        ).status == Outcome.DIFFERS:
            yield self._differs(old, None, f"{outcome.detail}; {instead}")
        elif outcome.status == Outcome.PASSED and self._run.printed == self._reference.run.printed:
            note = "what it does with the results of padded calls, beyond printing the same"
            self._own_agreed += 1
            self._found.unchecked.extend({note} - set(self._found.unchecked))
        else:
            yield "unknown", f"{instead}, and prints something else"

    def _of_other_calls(self) -> Iterator[tuple[str, str]]:
        # The smallest departure from a call of the program's own is the easiest to read.
        wrong = sorted(self._comparison.with_status(Outcome.DIFFERS), key=_strangeness)
        for each in wrong[:1]:
            yield self._differs(each.call, each.variant, each.outcome.detail)

    def _doubts(self) -> Iterator[tuple[str, str]]:
        comparison = self._comparison
        agreed = comparison.with_status(Outcome.PASSED)
        untried = comparison.with_status(Outcome.UNTRIED)
        doubtful = untried + comparison.with_status(Outcome.NOT_COMPARABLE)
        for key, site in self._run.sites.items():
            why = [each.outcome.detail for each in doubtful if each.call.site == key]
            if key not in self._agreed_sites and not any(each.call.site == key for each in agreed):
                yield (
                    "unknown",
                    f"no call of {site.function} could be compared: {next(iter(why), 'eager mode refuses each')}",
                )
            elif (
                (comparison.code_changed or site.is_export)
                and not _resized(agreed, key)
                and (left := _resized(untried, key))
            ):
                yield "unknown", f"no other size could be tried on {site.function}: {left[0].outcome.detail}"
        if comparison.code_changed and (unseen := self._processes_not_asked() - self._agreed_processes):
            yield "unknown", f"no call could be compared in {len(unseen)} of its processes"
        for file, line in comparison.one_way:
            yield (
                "unknown",
                f"no call took both ways at {os.path.basename(file)}:{line}, which the change rewrites",
            )

    def _processes_not_asked(self) -> set[str]:
        """Those whose calls are like another's, in which no further ones were made."""
        calls = self._eager.calls
        asked = {calls[at].process for at in own_calls.in_first_process(self._eager)}
        return {call.process for call in calls if not call.is_example} - asked

    def _lost(self) -> list[Made]:
        """A program that ran may have refused some calls already, and the change does not lose those."""
        refused = [each for each in self._comparison.with_status(Outcome.RAISED) if each.variant.is_promised]
        original = self._earlier[0]
        if original.failed or not refused or not original.can_answer:
            return refused
        before = self._comparison.repeat(refused, original)
        return [each for each, old in zip(refused, before, strict=True) if old.status != Outcome.RAISED]

    def _tell_extent(self) -> None:
        found, comparison = self._found, self._comparison
        agreed = comparison.with_status(Outcome.PASSED)
        sized = [(each.call, each.variant) for each in agreed if each.variant.sizes]
        with_data = sum(bool(each.variant.data) for each in agreed)
        own = max(self._own_agreed, len(agreed) - len(sized) - with_data)
        found.calls_agreed = own + len(sized) + with_data
        compared = ["outputs", *["gradients"] * any(each.outcome.had_gradients for each in agreed)]
        compared += ["mutated tensors"] * (
            self._own_mutated or any(each.outcome.had_mutations for each in agreed)
        )
        found.checked.append(f"{listed(compared)} of {own} of the program's own calls")
        found.checked.extend(
            [f"{counted(len(sized), 'call')} at other sizes: {wording.ranges(sized)}"] * bool(sized)
        )
        found.checked.extend([f"{counted(with_data, 'call')} with other data"] * bool(with_data))
        uncompiled = sum(each.outcome.ran_uncompiled for each in agreed)
        doubtful, skipped, untried = (
            comparison.with_status(each)
            for each in (Outcome.NOT_COMPARABLE, Outcome.SKIPPED, Outcome.UNTRIED)
        )
        unsolved, seen = comparison.edges.skipped, self._run.observation
        why = doubtful[0].outcome.detail if doubtful else ""
        can_vary = any(each.declared or not each.is_export for each in self._run.sites.values())
        gaps = {
            f"the GPU's own kernels: it ran on a simulated {self._runner.spec.simulate}": self._runner.spec.simulate,
            "other sizes and data in all but one of the processes that make like calls": self._processes_not_asked(),
            "other sizes: eager mode accepted none that could be built": can_vary
            and not sized
            and not untried,
            f"the compiled form of {counted(uncompiled, 'call')} that no graph served": uncompiled,
            f"{counted(len(doubtful), 'call')}, since {why}": doubtful,
            f"{counted(len(skipped), 'call')} that would have taken too long": skipped,
            f"{counted(unsolved, 'condition')} that the solver had no time for": unsolved,
            "code around the compiled calls: the change moves the random numbers": comparison.pairing.shifted,
            f"anything after the first {len(seen.calls)} calls, where it was stopped": seen.stopped_early,
        }
        found.unchecked.extend(text for text, applies in gaps.items() if applies)
        reasons = Counter(each.outcome.detail for each in untried)
        found.unchecked.extend(f"{counted(count, 'call')}, since {why}" for why, count in reasons.items())
        if self._run.refusals:
            found.unchecked.append(f"the program's course where {confining.describe(self._run.refusals)}")


def _resized(made: Sequence[Made], site: str) -> list[Made]:
    return [each for each in made if each.call.site == site and each.variant.sizes]


def _strangeness(made: Made) -> tuple[bool, bool]:
    return any(size == 0 for _, size in made.variant.sizes), bool(made.variant.sizes or made.variant.data)
