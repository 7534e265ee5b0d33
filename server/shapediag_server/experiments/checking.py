"""Whether a program's compiled or exported code gives eager mode's results, at its own calls and at others."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_proto.v1 import trace_pb2
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.experiments import confining, recorded_results, wording
from shapediag_server.experiments import variants as plans
from shapediag_server.experiments.guard_boundaries import GuardBoundaries
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import CALLS_SECONDS, ProgramRun
from shapediag_server.experiments.templates import (
    Dimension,
    Made,
    Template,
    Variant,
    message_of,
    size_name,
    sizes_of,
    templates,
)

Outcome = pb.Outcome
# Calls that no graph serves are compiled for within this time, judging by the program's own compiles.
_COMPILE_SECONDS, _LEAST_COMPILES, _MOST_COMPILES = 60, 2, 12
_MOST_EXPLAINED, _MOST_ROUNDS = 3, 20
_BRIEF_SECONDS = 10
# Odd, and longer than one and than several of the CPU's vectors.
_PAST_VECTORS = (37, 131)
_SMALL = (2, 3, 4, 5, 6, 7, 8)


class Checker:
    def __init__(self, runner: Runner, run: ProgramRun, is_thorough: bool) -> None:
        """Unless it `is_thorough`, it tries fewer sizes, and only on the graphs that the program made itself."""
        self._runner, self._run, self._is_thorough = runner, run, is_thorough
        self._templates = templates(run.observation)
        slowest = max((each.end.elapsed_ns / 1e9 for each in run.program.compiles), default=0)
        affordable = int(_COMPILE_SECONDS / max(slowest, 1))
        self._compiles = max(_LEAST_COMPILES, min(affordable, _MOST_COMPILES)) * is_thorough
        self._made: dict[object, Made] = {}
        self._unsolved = 0

    def check(self) -> None:
        """Its findings are then the run's."""
        self._runner.activity = "comparing compiled calls with eager mode"
        witnesses = {each.witness.sizes: each.kind for each in self._run.diagnoses if each.witness}
        tried = {sizes: [plans.witnessed(one, sizes) for one in self._templates] for sizes in witnesses}
        self._make(self._plan([each for some in tried.values() for each in some]), self._compiles)
        by_site = {
            each.call.site: each
            for each in sorted(self._with_status(Outcome.DIFFERS), key=Made.strangeness, reverse=True)
        }
        smallest = [self._smallest(each) for each in list(by_site.values())[:_MOST_EXPLAINED]]
        check = trace_pb2.ResultCheck(sizes=self._sizes())
        self._runner.activity = "finding where a wrong result comes from"
        check.wrong.extend(map(self._explained, smallest))
        for sizes, variants in tried.items():
            outcomes = [self._made[each.key].outcome.status for each in variants if each]
            if witnesses[sizes] == "narrowed" and outcomes and set(outcomes) == {Outcome.REFUSED}:
                check.refused_by_eager.append(trace_pb2.SizeValues(values=dict(sizes)))
        self._run.keep_check(check)

    def _plan(self, witnessed: Sequence[Variant | None]) -> list[Variant]:
        run, numbers = self._run, plans.numbers_in(self._run)
        by_form = [
            plans.distinct(plans.other_sizes(one, numbers, self._is_thorough, self._is_thorough))
            for one in self._templates
        ]
        sizes = plans.distinct(itertools.chain.from_iterable(itertools.zip_longest(*by_form)))
        edges = GuardBoundaries(self._templates, sizes)
        at_edges, self._unsolved = edges.of([run.program]), edges.skipped
        data = [each for one in self._templates for each in plans.other_data(one, plans.reads_data(run))]
        floats = [each for one in self._templates for each in plans.other_floats(one)]
        # The first other size makes a static graph dynamic, and that one then serves most of the rest.
        first: list[Variant | None] = [some[0] for some in by_form if some]
        # Where each size takes a compile, the few that can be afforded must not all be small.
        for one in self._templates:
            first += [
                one.variant(one.moved({group[0]: size})) for group in one.groups[:1] for size in _PAST_VECTORS
            ]
        return plans.distinct(
            [*plans.own(run.observation), *data, *witnessed, *first, *floats, *at_edges, *sizes]
        )

    def _make(self, variants: Sequence[Variant | None], compiles: int) -> list[Made]:
        wanted = plans.distinct(variants)
        new = [each for each in wanted if each.key not in self._made]
        calls = [self._run.observation.calls[each.call] for each in new]
        # One seed for all, so that smaller sizes get the same data.
        messages = [message_of(each, call, 0) for each, call in zip(new, calls, strict=True)]
        for variant, message in zip(new, messages, strict=True):
            message.may_compile = all(size for _, size in variant.sizes)
        outcomes, _ = self._run.make_calls(
            messages, compiles=compiles, seconds=CALLS_SECONDS if self._is_thorough else _BRIEF_SECONDS
        )
        with contextlib.ExitStack() as runs:
            recorded_results.settle(outcomes, self._run, functools.cache(lambda: self._in_eager_mode(runs)))
        self._made.update(
            (each[0].key, Made(*each)) for each in zip(new, calls, messages, outcomes, strict=True)
        )
        return [self._made[each.key] for each in wanted]

    def _in_eager_mode(self, runs: contextlib.ExitStack) -> ProgramRun:
        eager = self._runner.start_reference(self._run.files, pb.ExperimentOrder())
        return runs.enter_context(contextlib.closing(eager)).wait()

    def _with_status(self, status: int) -> list[Made]:
        return [each for each in self._made.values() if each.outcome.status == status]

    def _smallest(self, wrong: Made) -> Made:
        """Each size in turn is brought down, as far as the result stays wrong."""
        template = next(
            (
                one
                for one in self._templates
                if one.call.form == wrong.call.form and one.site.key == wrong.call.site
            ),
            None,
        )
        if template is None or wrong.variant.data:
            return wrong
        sizes = sizes_of(wrong.call) | dict(wrong.variant.sizes)
        for group in template.groups:
            is_joined = len({sizes[each] for each in group}) == 1 or template.site.is_export
            if is_joined and (found := self._least(template, sizes, group[0])):
                wrong, sizes = found, template.sizes | dict(found.variant.sizes)
        return wrong

    def _least(self, template: Template, sizes: dict[Dimension, int], dimension: Dimension) -> Made | None:
        def wrong_at(values: Sequence[int]) -> dict[int, Made]:
            variants = {
                value: template.variant(sizes | template.moved({dimension: value})) for value in values
            }
            self._make(list(variants.values()), 0)
            made = {value: self._made[each.key] for value, each in variants.items() if each}
            return {value: each for value, each in made.items() if each.outcome.status == Outcome.DIFFERS}

        known = {dict(each.variant.sizes).get(dimension, 0) for each in self._with_status(Outcome.DIFFERS)}
        found = wrong_at(
            [each for each in sorted({*_SMALL, *known}) if 1 < each < sizes[dimension]][: 2 * len(_SMALL)]
        )
        low, high = _SMALL[-1], min(found, default=sizes[dimension])
        for _ in range(_MOST_ROUNDS):
            if high - low > 1:
                found |= wrong_at([middle := (low + high) // 2])
                low, high = (low, middle) if middle in found else (middle, high)
        return found[min(found)] if found else None

    def _explained(self, wrong: Made) -> trace_pb2.WrongResult:
        call, found = wrong.call, self._run.explain(wrong.message)
        found.function, found.call = (
            self._run.sites[call.site].function,
            wording.call_text(call, wrong.variant),
        )
        found.difference = wrong.outcome.detail
        found.is_own_call = any(
            not (each.variant.sizes or each.variant.data) and each.call.site == call.site
            for each in self._with_status(Outcome.DIFFERS)
        )
        found.sizes.values.update({size_name(call, each): size for each, size in wrong.variant.sizes})
        found.caller.file, found.caller.line = call.caller.file, call.caller.line
        for line in (
            each for each in (found.caller, found.first, found.fake_kernel, found.guard_filter) if each.file
        ):
            source = importlib.util.decode_source(self._run.files.read(line.file) or b"").split("\n")
            line.source = "".join(source[line.line - 1 : line.line])
        return found

    def _sizes(self) -> Iterator[trace_pb2.CheckedSize]:
        """From the calls that move one size, with those that must follow it."""
        fields = {Outcome.PASSED: "right", Outcome.DIFFERS: "wrong", Outcome.RAISED: "failing"}
        for template in self._templates:
            of_form = [
                each
                for each in self._made.values()
                if (each.call.site, each.call.form) == (template.site.key, template.call.form)
            ]
            for group in template.groups:
                values: dict[str, set[int]] = defaultdict(set)
                for each in of_form:
                    moved = dict(each.variant.sizes)
                    if (
                        each.outcome.status in fields
                        and not each.variant.data
                        and (not moved or moved.keys() == set(group))
                    ):
                        values[fields[each.outcome.status]].add((sizes_of(each.call) | moved)[group[0]])
                values["right"] -= values["wrong"]
                own = {seen[group[0]] for seen in template.seen if group[0] in seen}
                if len(own.union(*values.values())) > 1:
                    yield trace_pb2.CheckedSize(
                        function=template.site.function,
                        name=size_name(template.call, group[0]),
                        own=sorted(size for size in own if size >= 0),
                        **{
                            field: sorted(size for size in sizes if size >= 0)
                            for field, sizes in values.items()
                        },
                    )

    def answer(self) -> out.Check:
        run, right = self._run, self._with_status(Outcome.PASSED)
        problems = sorted(run.problems, key=lambda each: each.kind != "wrong_result")
        found = out.Check(
            findings=map(finding, problems),
            calls_agreed=len(right),
            sizes=run.program.main.record.check.sizes,
        )
        others = [each for each in right if each.variant.sizes or each.variant.data]
        if right:
            found.checked.append(
                f"{wording.parts([each.outcome for each in right])} of {len(right) - len(others)} of its own calls"
            )
            found.checked.extend(wording.other_calls(others))
        failing = [each for each in self._with_status(Outcome.RAISED) if each.variant.is_declared]
        found.failures.extend(wording.losses(failing, run.sites))
        found.unchecked.extend(self._gaps())
        found.reason = "" if self._with_status(Outcome.DIFFERS) else next(self._doubts(), "")
        found.verdict = (
            "differs" if self._with_status(Outcome.DIFFERS) else "unknown" if found.reason else "agrees"
        )
        return found

    def _doubts(self) -> Iterator[str]:
        run = self._run
        if run.failed:
            yield f"the program fails: {run.failure}"
        if not run.sites:
            yield "it makes no call that an experiment can watch, to torch.compile or an exporter"
        elif not (run.observation.graphs or run.tally.exports):
            yield "it compiles no graph, so its calls run in eager mode"
        for key, site in run.sites.items():
            made = [each.outcome for each in self._made.values() if each.call.site == key]
            if not any(each.status == Outcome.PASSED for each in made):
                why = next((each.detail for each in made if each.detail), "no graph serves one")
                yield f"no call of {site.function} could be compared: {why}"

    def _gaps(self) -> Iterator[str]:
        run, seen = self._run, self._run.observation
        unserved, skipped = map(self._with_status, (Outcome.UNSERVED, Outcome.SKIPPED))
        kept = {(call.site, call.form) for call in seen.calls if call.kept and not call.raised}
        gaps = {
            f"the GPU's own kernels: it ran on a simulated {self._runner.spec.simulate}": self._runner.spec.simulate,
            "other sizes: none that was tried is accepted": not any(
                each.variant.sizes for each in self._with_status(Outcome.PASSED)
            ),
            f"other sizes of all but {len(self._templates)} forms of call": len(kept) > len(self._templates)
            and not run.tally.exports,
            "all but one of the processes that make like calls": len({call.process for call in seen.calls})
            > 1,
            f"{counted(len(unserved), 'call')} that would each need another compile": unserved,
            f"{counted(len(skipped), 'call')} that would have taken too long": skipped,
            f"{counted(self._unsolved, 'condition')} that the solver had no time for": self._unsolved,
            f"anything after the first {seen.counted_calls} calls, where it was stopped": seen.stopped_early,
        }
        yield from (text for text, applies in gaps.items() if applies and self._made)
        excused = Counter(
            each.outcome.detail
            for status in (Outcome.NOT_COMPARABLE, Outcome.UNTRIED)
            for each in self._with_status(status)
        )
        yield from (f"{counted(count, 'call')}, since {why}" for why, count in excused.most_common(3))
        if run.refusals:
            yield f"the program's course where {confining.describe(run.refusals)}"
