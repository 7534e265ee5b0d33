"""Makes the calls that put a changed program to the test: in the reference, in eager mode, and compiled."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection, Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.analysis.model import syntax
from shapediag_server.experiments import gains, own_calls
from shapediag_server.experiments import variants as plans
from shapediag_server.experiments.files import Change, parsed
from shapediag_server.experiments.guard_boundaries import GuardBoundaries
from shapediag_server.experiments.reach import Reach, by_file
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.reference import Line, Reference
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import Made, Template, Variant, message_of, sizes_of, templates

Outcome = pb.Outcome
# How many of the calls that no graph serves are compiled for. One is enough for other options of a program that ran.
_COMPILES, _COMPILES_FOR_OPTIONS = 5, 1
_FIRST_EDGES = 2
# Eager mode may reject a size up to this for being small.
_SMALL_SIZE = 3


class Comparison:
    def __init__(
        self,
        reference: Reference,
        original: ProgramRun,
        steps: Sequence[RunRecord],
        run: ProgramRun,
        reach: Reach,
    ) -> None:
        """`steps` lie on the way from `original` to `run`."""
        earlier = [original, *steps]
        self._reference, self._run, self._reach = reference, run, reach
        eager, changes = reference.run.observation, reach.changes
        # Those that the reference did not refuse, and those that only the changed program declares.
        self.made: list[Made] = []
        self.newly_declared: list[Made] = []
        self.refused_by_eager: list[Variant] = []
        # These have only an outcome against the reference.
        self.with_other_arguments: list[Made] = []
        self.code_changed = code_changed = reach.alters_code or any(each.alters_functions for each in changes)
        self._how = pb.Variant(
            other_weights=_began_otherwise(eager, run.observation), in_float64=code_changed
        )
        self._tests = sorted({line for each in earlier for line in _rewritten_tests(original, each, changes)})
        # Of those tests, the ones that no call turned.
        self.one_way: list[Line] = []
        decisive = code_changed or any(map(plans.reads_data, (*earlier, run)))
        numbers = [
            *sorted({number for each in changes for number in each.numbers}, reverse=True),
            *plans.numbers_in(run),
        ]
        forms = [each for each in reference.templates if each.site.key in run.sites]
        replays = [each for each in plans.own(eager) if eager.calls[each.call].site in run.sites]
        symbolic = gains.symbolic_sizes(original)
        sizes = plans.distinct(
            each for one in forms for each in plans.other_sizes(one, numbers, code_changed, also=symbolic)
        )
        self.edges = GuardBoundaries(forms, sizes)
        at_edges = self.edges.of([each.program for each in (run, *earlier)])
        is_export = all(each.is_export for each in run.sites.values())
        now, before = (_witnessed(forms, each) for each in (run, original))
        # The keys of the calls that the findings of each run say are refused.
        self.refused_now, self.refused_before = (
            {each.key for each in _witnessed(forms, one, "narrowed")} for one in (run, original)
        )
        at_edges = [*now, *before, *at_edges] if is_export else [*at_edges, *now, *before]
        # A failure that is gone only while a size is static comes back with the second size.
        static = gains.symbolic_sizes(original, but_not_in=run) if original.failed else set()
        second = plans.distinct(each for one in forms for each in plans.second_sizes(one, static))
        data = [each for one in forms for each in plans.other_data(one, decisive)]
        # Other data goes first: it needs no compile, and a compile changes which graph serves it.
        # An export never compiles, and a slow one has time for only the first few.
        gravest = sorted(at_edges, key=lambda each: not each.at_edge)[:_FIRST_EDGES]
        first = [*gravest, *sizes[:1]] if is_export else []
        self._make(
            plans.distinct([*replays, *first, *data, *second, *at_edges, *sizes]),
            _COMPILES if code_changed or original.failed else _COMPILES_FOR_OPTIONS,
        )
        if self.one_way or reach.old.unreached or any(each.computes for each in reach.new.unreached):
            self._make([each for one in forms for each in plans.extreme_data(one)], 0)
        if code_changed:
            self._make_with_other_arguments([each for one in forms for each in plans.other_arguments(one)])
        self._excuse_ill_formed(original if code_changed else None)
        self._make_newly_declared(numbers)

    def same_with_status(self, status: int) -> list[Made]:
        """By how the eager call compares with the reference's."""
        return [each for each in self.made if each.outcome.against_reference.status == status]

    def with_status(self, status: int) -> list[Made]:
        """By how the compiled call compares with the eager one."""
        return [each for each in (*self.made, *self.newly_declared) if each.outcome.status == status]

    def excuse(self, sites: Collection[str]) -> None:
        for each in self.same_with_status(Outcome.DIFFERS):
            if each.call.site in sites:
                _excuse(each, "the change gives it other arguments")
        self.with_other_arguments = [
            each for each in self.with_other_arguments if each.call.site not in sites
        ]

    def other_arguments_with_status(self, status: int) -> list[Made]:
        return [each for each in self.with_other_arguments if each.outcome.against_reference.status == status]

    @property
    def never_passed(self) -> list[str]:
        """The arguments that are None in every call, and that the change reads or sets."""
        calls = [each for each in self._reference.run.observation.calls if each.kept]
        words = {word for each in self._reach.changes for word in each.changed_words}
        unset = dict.fromkeys((each.site, name) for each in calls for name in each.unset if name in words)
        return [
            name for site, name in unset if all(name in each.unset for each in calls if each.site == site)
        ]

    def own_sizes_suffice(self, site: str, untried: Sequence[Made]) -> bool:
        """Whether the program's calls agreed at several sizes, and eager mode rejects calls like the untried ones.

        That is so where sizes depend on each other, as an int that must be a tensor's number of elements does.
        """
        own = [each.call for each in self.same_with_status(Outcome.PASSED) if each.call.site == site]
        rejected = {
            (each.call, *dict(each.sizes))
            for each in self.refused_by_eager
            if all(size > _SMALL_SIZE for _, size in each.sizes)
        }
        return len({tuple(sizes_of(each).values()) for each in own}) > 1 and all(
            (each.variant.call, *dict(each.variant.sizes)) in rejected for each in untried
        )

    def repeat(self, made: Sequence[Made], run: ProgramRun, compiles: int = 0) -> list[pb.Outcome]:
        """The same calls in another run, compiled against its own eager mode."""
        again = [(each.call, copy.copy(each.message)) for each in made]
        for _, message in again:
            message.against_reference, message.may_compile = False, True
        outcomes = _ask(run, again, compiles)
        # `check` has settled those of a run with such a finding.
        if any(each.kind == "wrong_result" for each in run.problems):
            for each in (each for each in outcomes if each.HasField("suspect")):
                each.status = Outcome.DIFFERS
        return outcomes

    def _make(self, variants: list[Variant], compiles: int) -> None:
        answers, self.one_way = self._reference.make(
            variants, self._how, self._tests, self._reach.old.unreached
        )
        given = [
            (each, self._reference.call(each), *answer)
            for each, answer in zip(variants, answers, strict=True)
        ]
        accepted = [(call, message) for _, call, message, eager in given if eager.status == Outcome.PASSED]
        for _, message in accepted:
            message.against_reference, message.may_compile = True, message.at_edge
        outcomes = iter(_ask(self._run, accepted, compiles, by_file(self._reach.new.unreached)))
        for variant, call, message, eager in given:
            if eager.status not in (Outcome.RAISED, Outcome.REFUSED):
                outcome = next(outcomes) if eager.status == Outcome.PASSED else copy.copy(eager)
                if not outcome.HasField("against_reference"):
                    outcome.against_reference.MergeFrom(Outcome(status=outcome.status, detail=outcome.detail))
                if outcome.against_reference.status == Outcome.PASSED:
                    self._reach.old.add(_in_call(eager))
                    self._reach.new.add(_in_call(outcome))
                self.made.append(Made(variant, call, message, outcome))
            else:
                self.refused_by_eager.append(variant)

    def _make_with_other_arguments(self, variants: list[Variant]) -> None:
        how = copy.copy(self._how)
        how.only_eager = True
        answers, _ = self._reference.make(variants, how, (), ())
        accepted = [
            (each, self._reference.call(each), message)
            for each, (message, eager) in zip(variants, answers, strict=True)
            if eager.status == Outcome.PASSED
        ]
        for *_, message in accepted:
            message.against_reference = True
        outcomes = _ask(self._run, [each[1:] for each in accepted], 0)
        self.with_other_arguments = [
            Made(*each, outcome) for each, outcome in zip(accepted, outcomes, strict=True)
        ]

    def _make_newly_declared(self, numbers: Sequence[int]) -> None:
        """An export that takes more sizes than before must be right for those too."""
        run, old = self._run, self._reference.run.sites
        wider = [
            each
            for each in templates(run.observation)
            if each.site.is_export and _extent(each.site) != _extent(old[each.site.key])
        ]
        variants = plans.distinct(each for one in wider for each in plans.other_sizes(one, numbers, True))
        calls = [run.observation.calls[each.call] for each in variants]
        messages = [
            message_of(each, call, at) for at, (each, call) in enumerate(zip(variants, calls, strict=True))
        ]
        self.newly_declared = [
            Made(*each) for each in zip(variants, calls, messages, run.make_calls(messages)[0], strict=True)
        ]

    def _excuse_ill_formed(self, original: ProgramRun | None) -> None:
        """Garbage and clocks differ between processes, so the unchanged code must give the reference's result twice."""
        suspect = [each for each in self.same_with_status(Outcome.DIFFERS) if each.variant.apart]
        suspect += (
            self.other_arguments_with_status(Outcome.DIFFERS) if original and original.can_answer else []
        )
        if suspect and original and original.can_answer:
            again = _ask(original, [(each.call, each.message) for each in suspect], 0)
            suspect = [
                each
                for each, old in zip(suspect, again, strict=True)
                if old.against_reference.status == Outcome.DIFFERS
            ]
        elif original:
            suspect = []
        for each in suspect:
            _excuse(each, "eager mode gives two results for it")


def _witnessed(forms: Sequence[Template], run: RunRecord, kind: str = "") -> list[Variant]:
    """The calls by which its findings, or those of one kind, show their problems."""
    witnesses = [each.witness for each in run.problems if each.witness and kind in ("", each.kind)]
    return list(filter(None, (plans.witnessed(one, each.sizes) for one in forms for each in witnesses)))


def _ask(
    run: ProgramRun,
    calls: Sequence[tuple[pb.ObservedCall, pb.Variant]],
    compiles: int,
    lines: dict[str, pb.Lines] | None = None,
) -> list[pb.Outcome]:
    partners = [own_calls.counterpart(call, run.observation) for call, _ in calls]
    asked = []
    for partner, (_, message) in zip(partners, calls, strict=True):
        if partner is not None:
            asked.append(copy.copy(message))
            asked[-1].call = partner
    outcomes = iter(run.make_calls(asked, compiles=compiles, lines=lines)[0])
    return [
        Outcome(status=Outcome.NOT_COMPARABLE, detail="the change gives it other arguments")
        if partner is None
        else next(outcomes)
        for partner in partners
    ]


def _excuse(made: Made, reason: str) -> None:
    made.outcome.against_reference.MergeFrom(Outcome(status=Outcome.NOT_COMPARABLE, detail=reason))


def _in_call(outcome: pb.Outcome) -> Iterator[pb.LineRun]:
    return (pb.LineRun(file=each.file, line=each.line, in_call=True) for each in outcome.lines_run)


def _extent(site: pb.ObservedSite) -> object:
    return [
        (each.leaf, each.dimension, each.min, each.max, each.multiple, each.offset) for each in site.declared
    ]


def _began_otherwise(reference: pb.Observation, own: pb.Observation) -> bool:
    """Whether other random numbers were drawn before some first call, so that the weights may be others."""
    first = [{each.site: each.random_before for each in reversed(run.calls)} for run in (reference, own)]
    return any(first[1].get(site, digest) != digest for site, digest in first[0].items())


def _rewritten_tests(original: RunRecord, run: RunRecord, changes: Sequence[Change]) -> Iterator[Line]:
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
