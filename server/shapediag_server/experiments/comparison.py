"""Makes the calls that put a changed program to the test, in it and in the reference."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.analysis.model import syntax
from shapediag_server.experiments import own_calls
from shapediag_server.experiments import variants as plans
from shapediag_server.experiments.files import Change, parsed
from shapediag_server.experiments.guard_boundaries import GuardBoundaries
from shapediag_server.experiments.reference import Line, Reference
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import Variant

Outcome = pb.Outcome
# Of the calls that no graph serves, this many are compiled for: if code was changed, and if only options were.
_COMPILES, _COMPILES_FOR_OPTIONS = 5, 1


@dataclass(frozen=True)
class Made:
    variant: Variant
    # The reference's call that it was made from.
    call: pb.ObservedCall
    message: pb.Variant
    # In the changed program, unless eager mode gave nothing to compare with.
    outcome: pb.Outcome


class Comparison:
    def __init__(self, reference: Reference, earlier: Sequence[ProgramRun], run: ProgramRun) -> None:
        """`earlier` is the unchanged program, then each step on the way to `run`."""
        self._reference, self._run = reference, run
        eager, changes = reference.run.observation, run.files.changes_from(earlier[0].files)
        self.pairing = own_calls.paired(eager, run.observation)
        self.made: list[Made] = []
        self._other_weights = _began_otherwise(eager, run.observation)
        self._tests = sorted(
            {line for each in earlier for line in _rewritten_tests(earlier[0], each, changes)}
        )
        # Of those tests, the ones that no call turned.
        self.one_way: list[Line] = []
        self.code_changed = code_changed = any(each.alters_functions for each in changes)
        decisive = code_changed or any(_reads_data(each) for each in (*earlier, run))
        numbers = [number for each in changes for number in each.numbers]
        templates = [each for each in reference.templates if each.site.key in run.sites]
        replays = [
            Variant(at)
            for at in own_calls.in_first_process(eager)
            if eager.calls[at].kept and eager.calls[at].site in run.sites
        ]
        sizes = plans.distinct(
            each for one in templates for each in plans.other_sizes(one, numbers, code_changed)
        )
        self.edges = GuardBoundaries(templates, sizes)
        at_edges = self.edges.of([each.program for each in (run, *earlier)])
        witnesses = [each.witness for each in run.problems if each.witness]
        at_edges += filter(
            None, (plans.witnessed(one, each.sizes) for one in templates for each in witnesses)
        )
        data = [each for one in templates for each in plans.other_data(one, decisive)]
        # Other data goes first: it needs no compile, and a compile changes which graph serves it.
        self._make(
            plans.distinct([*replays, *data, *at_edges, *sizes]),
            _COMPILES if code_changed else _COMPILES_FOR_OPTIONS,
        )
        if self.one_way:
            self._make([each for one in templates for each in plans.extreme_data(one)], 0)
        self._excuse_ill_formed(earlier[0] if code_changed else None)

    def _excuse_ill_formed(self, original: ProgramRun | None) -> None:
        """Garbage differs from process to process, so the unchanged code must give the reference's result twice."""
        suspect = [each for each in self.with_status(Outcome.DIFFERS) if each.variant.apart]
        if suspect and original and original.can_answer:
            again = self._ask(original, [(each.call, each.message) for each in suspect], 0)
            suspect = [
                each
                for each, old in zip(suspect, again, strict=True)
                if old.status not in (Outcome.PASSED, Outcome.RAISED)
            ]
        elif original:
            suspect = []
        for each in suspect:
            each.outcome.status, each.outcome.detail = (
                Outcome.NOT_COMPARABLE,
                "eager mode gives two results for it",
            )

    def with_status(self, status: int) -> list[Made]:
        return [each for each in self.made if each.outcome.status == status]

    def repeat(self, made: Sequence[Made], run: ProgramRun) -> list[pb.Outcome]:
        """The same calls in another run."""
        return self._ask(run, [(each.call, each.message) for each in made], len(made))

    def own(
        self, pairs: Sequence[own_calls.CallPair], run: ProgramRun | None = None, overlap: bool = False
    ) -> list[pb.Outcome]:
        """Compare the saved results of the program's own calls."""
        run, expected = run or self._run, self._reference.run.observation.calls
        return run.compare_results(
            [
                pb.ResultsPair(
                    expected=expected[pair.reference].saved,
                    actual=run.observation.calls[pair.own].saved,
                    overlap=overlap,
                    after_training=expected[pair.reference].after_training,
                )
                for pair in pairs
            ]
        )

    def _make(self, variants: list[Variant], compiles: int) -> None:
        answers, self.one_way = self._reference.make(variants, self._other_weights, self._tests)
        given = [
            (each, self._reference.call(each), *answer)
            for each, answer in zip(variants, answers, strict=True)
        ]
        accepted = [(call, message) for _, call, message, eager in given if eager.status == Outcome.PASSED]
        outcomes = iter(self._ask(self._run, accepted, compiles))
        for variant, call, message, eager in given:
            if eager.status != Outcome.RAISED:
                self.made.append(
                    Made(variant, call, message, next(outcomes) if eager.status == Outcome.PASSED else eager)
                )

    def _ask(
        self, run: ProgramRun, calls: Sequence[tuple[pb.ObservedCall, pb.Variant]], compiles: int
    ) -> list[pb.Outcome]:
        partners = [own_calls.counterpart(call, run.observation) for call, _ in calls]
        asked = []
        for partner, (_, message) in zip(partners, calls, strict=True):
            if partner is not None:
                asked.append(copy.copy(message))
                asked[-1].call = partner
        outcomes = iter(run.make_calls(asked, compiles=compiles)[0])
        unmatched = Outcome(status=Outcome.NOT_COMPARABLE, detail="the change gives it other arguments")
        return [unmatched if partner is None else next(outcomes) for partner in partners]


def _began_otherwise(reference: pb.Observation, own: pb.Observation) -> bool:
    """Whether other random numbers were drawn before some first call, so that the weights may be others."""
    first = [{each.site: each.random_before for each in reversed(run.calls)} for run in (reference, own)]
    return any(first[1].get(site, digest) != digest for site, digest in first[0].items())


def _reads_data(run: ProgramRun) -> bool:
    symbols = (event.symbol for process in run.program.processes for _, event in process.events("symbol"))
    return any(not each.backed for each in symbols) or any(
        each.kind == "data_dependent" for each in run.diagnoses
    )


def _rewritten_tests(original: ProgramRun, run: ProgramRun, changes: Sequence[Change]) -> Iterator[Line]:
    """The lines of the unchanged program whose test a finding blames, and which the change rewrites."""
    so_far = run.files.changes_from(original.files)
    for place in (each.cause.place for each in run.diagnoses if each.cause):
        if place is None or syntax.role(place) != "test":
            continue
        line = next((each.old_line(place.line) for each in so_far if each.is_at(place.file)), place.line)
        for change in (each for each in changes if each.is_at(place.file) and each.rewrites(line)):
            yield from ((change.path, each) for each in _choices_at(change, line))


def _choices_at(change: Change, line: int) -> Iterator[int]:
    """The line, if it holds a test of which both ways return."""
    for node in ast.walk(parsed(change.before)):
        if isinstance(node, (ast.If, ast.IfExp)) and node.test.lineno <= line <= (node.test.end_lineno or 0):
            ends = [each[-1] for each in (node.body, node.orelse) if isinstance(each, list) and each]
            if not any(isinstance(each, ast.Raise) for each in ends):
                yield line
                return
