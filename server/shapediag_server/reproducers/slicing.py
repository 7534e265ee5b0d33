"""Finds few of a call's operations that have its finding, starting from those at the lines that the finding names."""

from __future__ import annotations

import ast
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.experiments import variants
from shapediag_server.experiments.experiment import Unanswered
from shapediag_server.experiments.files import Files, parsed
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import message_of, templates
from shapediag_server.reproducers import symptoms
from shapediag_server.reproducers.dead_code import remove_dead_code
from shapediag_server.reproducers.harness import Harness
from shapediag_server.reproducers.scripts import Script, halves, own_lines
from shapediag_server.reproducers.shrinking import Shrinker
from shapediag_server.reproducers.slices import Dataflow, Slice
from shapediag_server.reproducers.trials import Trials

_MOST_SITES, _MOST_CALLS = 6, 40
# A related line with more operations than this only calls the code that matters.
_MOST_RELATED_STEPS = 30
_DEPTHS, _EVERY_DEPTH = (0, 1, 3, 8), 10**9


def sliced(run: ProgramRun, finding: Diagnosis, trials: Trials, shrinker: Shrinker) -> bool:
    """Whether there is such a slice. The shrinker takes each script that is smaller than the last."""
    lines = [_statement_at(run.files, *each) for each in symptoms.named_lines(finding)]
    for harness in _harnesses(run, finding, lines):
        search = _Search(harness, [_executions(harness.flow, each) for each in lines], trials)
        trials.begin_anew(harness.flow.flat.error)
        if (kept := search.first()) is not None:
            search.reduce(kept, shrinker)
            return True
    return False


def _statement_at(files: Files, path: str, line: int) -> tuple[str, range]:
    """Tracers differ in which line of a long statement they name."""
    nodes = ast.walk(parsed(files.read(path) if path.endswith(".py") else None))
    spans = (own_lines(each) for each in nodes if isinstance(each, ast.stmt))
    return path, next((each for each in spans if line in each), range(line, line + 1))


def _executions(flow: Dataflow, statement: tuple[str, range]) -> list[list[int]]:
    """The steps of each time that the statement ran."""
    path, lines = statement
    wanted = {
        at
        for at, each in enumerate(flow.flat.lines)
        if each.line in lines and os.path.realpath(each.file) == path
    }
    found: list[list[int]] = [[]]
    for at in flow.steps:
        if not wanted.isdisjoint(flow.nodes[at].lines):
            found[-1].append(at)
        elif found[-1]:
            found.append([])
    return list(filter(None, found))


def _harnesses(run: ProgramRun, finding: Diagnosis, lines: Sequence[tuple[str, range]]) -> Iterator[Harness]:
    """Those of calls that run the finding's lines come first."""
    later = []
    for site, process, calls in list(_call_lists(run, finding))[:_MOST_SITES]:
        made = (
            len(calls) - 1
            if finding.kind == "wrong_result" or (run.failed and not finding.seconds_lost)
            else 0
        )
        try:
            flat = run.flatten(pb.Flattening(calls=calls, made=made), process)
        except Unanswered:
            return
        flow, backend = Dataflow(flat), symptoms.quickest_backend(run.program, finding)
        own = Harness(flow, site, len(calls), compares=finding.kind == "wrong_result")
        ways = [own]
        if not site.is_export:
            is_quicker = backend and flat.options.get("backend") not in ("'eager'", repr(backend))
            has_backward = (
                any(each.requires_grad for each in flow.nodes) and backend != "eager" and not own.compares
            )
            ways = (
                [replace(own, backend=backend)] * bool(is_quicker)
                + [own]
                + [replace(own, backward=True)] * has_backward
            )
        if any(_executions(flow, each) for each in lines[:1]):
            yield from ways
        elif flow.inputs:
            later += ways
    yield from later


def _call_lists(
    run: ProgramRun, finding: Diagnosis
) -> Iterator[tuple[pb.ObservedSite, str, list[pb.Variant]]]:
    """For each function, the calls that compiled or failed, and then the one that shows the finding."""
    seen, groups = run.observation, dict[tuple[str, str, str], list[pb.ObservedCall]]()
    for call in seen.calls:
        if call.compiled or call.raised or call.is_example:
            groups.setdefault((call.site, call.process, call.form), []).append(call)
    first = next(iter(seen.calls), pb.ObservedCall()).process
    for (key, process, form), calls in sorted(
        groups.items(), key=lambda each: (not each[1][-1].raised, each[0][1] != first, -len(each[1]))
    ):
        messages = [pb.Variant(call=each.position) for each in calls[:_MOST_CALLS]]
        if finding.witness and finding.kind in ("wrong_result", "narrowed", "unenforced_guard"):
            like = [each for each in templates(seen) if (each.site.key, each.call.form) == (key, form)]
            for template in like[:1]:
                variant = variants.witnessed(template, finding.witness.sizes)
                messages.append(message_of(variant, template.call, 0) if variant else pb.Variant())
                messages[-1].call = template.call.position
        yield run.sites[key], process, messages


class _Search:
    def __init__(self, harness: Harness, executions: Sequence[list[list[int]]], trials: Trials) -> None:
        """There are `executions` for each line that the finding names."""
        self._harness, self._flow, self._trials = harness, harness.flow, trials
        self._executions = [
            each
            for at, each in enumerate(executions)
            if each and (not at or len(each[0]) <= _MOST_RELATED_STEPS)
        ]
        self._causes = {at for line in self._executions for each in line for at in each}

    def _script(self, kept: Sequence[int]) -> Script:
        script = self._harness.script(Slice(self._flow, kept, self._causes))
        return Script.of(remove_dead_code(script.tree()))

    def first(self) -> list[int] | None:
        own = self._harness
        has_names = any(each.how == "Dim" for each in own.site.declared)
        for kept in self._starts():
            for harness in [own, *[replace(own, names_sizes=True)] * has_names]:
                self._harness = harness
                if self._trials.passes(self._script(kept)):
                    return kept
        return None

    def _starts(self) -> Iterator[list[int]]:
        """The cause alone; then with the related lines, and with ever more of what comes before them."""
        flow = self._flow
        at_cause, *related = self._executions or [[flow.inputs]]
        last = flow.steps[-1:] if flow.flat.error else []
        yield self._with_ancestors({*at_cause[0], *last}, 0)
        for own, depths in ((at_cause[0], _DEPTHS), (at_cause[-1], _DEPTHS), (at_cause[0], [_EVERY_DEPTH])):
            near = (min(line, key=lambda each: abs(each[0] - own[0])) for line in related)
            start = {*own, *last, *itertools.chain.from_iterable(near)}
            yield from (self._with_ancestors(start, depth) for depth in depths)
        yield [at for at in flow.steps if at <= at_cause[0][-1]]
        yield flow.steps

    def _with_ancestors(self, start: set[int], depth: int) -> list[int]:
        """An input is kept only where nothing else would be."""
        flow = self._flow
        return sorted(set(flow.steps).intersection(flow.ancestors(start, depth)) - (set(flow.inputs) - start))

    def reduce(self, kept: list[int], shrinker: Shrinker) -> None:
        shrinker.take(script := self._script(kept))
        for dropped in itertools.takewhile(lambda _: shrinker.has_time, map(set, halves(kept))):
            rest = [at for at in kept if at not in dropped]
            if len(rest) == len(kept) or (self._causes.isdisjoint(rest) and script.causes):
                continue
            if (other := self._script(rest)).size < script.size and self._trials.passes(other):
                kept = rest
                shrinker.take(script := other)
