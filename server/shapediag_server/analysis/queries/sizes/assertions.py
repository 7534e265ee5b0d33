"""What a test may assert of a trace. An assertion that the trace cannot settle fails."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Concatenate, NamedTuple, ParamSpec

from shapediag_proto.v1 import report_pb2 as out
from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.compiles import reason as why_compiled
from shapediag_server.analysis.queries.nearest import did_you_mean
from shapediag_server.analysis.queries.sizes.functions import Entry, Function, functions
from shapediag_server.analysis.queries.sizes.summary import graph_sizes
from shapediag_server.analysis.queries.sizes.trial import ACCEPTED, inputs_text, select, try_sizes
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic.solving import Solver
from shapediag_server.torchtext import sources

_Options = ParamSpec("_Options")
# Every dynamic size has the first two, and the user asked for the third.
_EXPECTED = ("zero_one", "layout", "declaration")


class _Sighting(NamedTuple):
    """A dimension in one graph."""

    function: Function
    entry: Entry
    graph: pb.GraphSizes
    dimension: pb.Dimension


def _needs_whole_trace(
    judge: Callable[Concatenate[Program, _Options], pb.Judgement],
) -> Callable[Concatenate[Program, _Options], pb.Judgement]:
    @functools.wraps(judge)
    def checked(program: Program, /, *args: _Options.args, **kwargs: _Options.kwargs) -> pb.Judgement:
        judgement = judge(program, *args, **kwargs)
        if judgement.passed and not program.complete:
            return pb.Judgement(reason=f"it cannot be confirmed: the trace is incomplete ({program.gaps[0]})")
        return judgement

    return checked


def _findings(program: Program, entries: Iterable[Entry], *kinds: str) -> list[out.Finding]:
    labels = {each.label for each in entries}
    concerned = (each for each in program.view(findings).diagnoses if labels.intersection(each.compiles))
    return [finding(each) for each in concerned if not kinds or each.kind in kinds]


@_needs_whole_trace
def no_recompiles(program: Program, within: str = "") -> pb.Judgement:
    again = [
        entry
        for function in select(program, within)
        for entry in function.attempts
        if entry is not function.attempts[0] or entry.follows_unrecorded
    ]
    if not again:
        return pb.Judgement(passed=True)
    told = [
        f"{each.compile.function} was compiled again as {each.label}: {why_compiled(each.compile)}"
        for each in again
    ]
    more = [f"and {len(told) - 5} more"] if told[5:] else []
    return pb.Judgement(reason="\n".join(told[:5] + more), findings=_findings(program, again))


@_needs_whole_trace
def accepts(program: Program, arguments: Sequence[pb.Argument], within: str = "") -> pb.Judgement:
    trial = try_sizes(program, arguments, within)
    return pb.Judgement(passed=trial.verdict == ACCEPTED, trial=trial)


@_needs_whole_trace
def stays_dynamic(program: Program, size: str, within: str = "") -> pb.Judgement:
    solver = Solver()
    return _stays_dynamic(program, _sightings(program, size, within, solver), solver)


@_needs_whole_trace
def unguarded(program: Program, size: str, within: str = "") -> pb.Judgement:
    solver = Solver()
    sightings = _sightings(program, size, within, solver)
    if not (judgement := _stays_dynamic(program, sightings, solver)).passed:
        return judgement
    name = sightings[0].dimension.name
    mention = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.\[])")
    dynamic = [each for each in sightings if _is_dynamic(each.dimension)]
    limits = [limit for each in dynamic for limit in _unexpected(each.graph) if mention.search(limit.text)]
    if limits:
        return pb.Judgement(reason=f"{name} is guarded", limits=limits)
    if later := [
        limit for graph in _after_breaks(program, sightings, solver) for limit in _unexpected(graph)
    ]:
        reason = f"a graph after a graph break has guards on sizes, which may be {name} by another name"
        return pb.Judgement(reason=reason, limits=later)
    return pb.Judgement(passed=True)


def _unexpected(graph: pb.GraphSizes) -> list[pb.Limit]:
    limits = [limit for each in graph.dimensions if _is_dynamic(each) for limit in each.limits]
    return [each for each in (*limits, *graph.conditions) if each.origin not in _EXPECTED]


def _is_dynamic(dimension: pb.Dimension) -> bool:
    return not (dimension.HasField("min") and dimension.HasField("max") and dimension.min == dimension.max)


def _sightings(program: Program, size: str, within: str, solver: Solver) -> list[_Sighting]:
    wanted, chosen, found = sources.spell(size.strip()), select(program, within), []
    for function in chosen:
        for entry in function.attempts:
            if any(
                entry.compile.env.spell(name) == wanted for each in entry.inputs for name in each.variables
            ):
                graph = graph_sizes(function, entry, solver)
                named = (each for each in graph.dimensions if each.name == wanted)
                found.append(_Sighting(function, entry, graph, next(named, pb.Dimension(name=wanted))))
    if not found:
        entries = [entry for function in chosen for entry in function.attempts]
        known = (e.compile.env.spell(name) for e in entries for each in e.inputs for name in each.variables)
        raise QueryError(
            f"{size} is no size of an input, as x.shape[0] would be{did_you_mean(wanted, known)}; {inputs_text(chosen)}"
        )
    return found


def _stays_dynamic(program: Program, sightings: list[_Sighting], solver: Solver) -> pb.Judgement:
    name = sightings[0].dimension.name
    if specialized := [each for each in sightings if each.dimension.specialized]:
        return pb.Judgement(
            reason=f"{name} was specialized to {listed([str(each.dimension.min) for each in specialized])}",
            limits=[limit for each in specialized for limit in each.dimension.limits],
            findings=[
                finding
                for finding in _findings(program, (each.entry for each in specialized), "specialization")
                if name in finding.title
            ],
        )
    if missing := [each.entry for each in sightings if not each.entry.has_guards]:
        reason = f"{missing[0].label} left no graph in which {name} is dynamic: {missing[0].why_no_graph}"
        return pb.Judgement(reason=reason, findings=_findings(program, missing))
    for function in dict.fromkeys(each.function for each in sightings):
        own = [each for each in sightings if each.function is function]
        # torch's first graph is static unless a size is marked, and 0 and 1 always get their own.
        if not any(_is_dynamic(each.dimension) for each in own):
            return pb.Judgement(
                reason=f"{name} was never dynamic in {function.name}; mark it with torch._dynamo.mark_dynamic",
                limits=own[-1].dimension.limits,
            )
    graphs = _after_breaks(program, sightings, solver)
    recorded = {each.dimension.recorded for each in sightings}
    later = [
        limit
        for graph in graphs
        for each in graph.dimensions
        # A size that matched a weight's is specialized in every model, and is this one only if it is as large.
        if each.specialized
        and (each.recorded in recorded or any(one.origin != "operator" for one in each.limits))
        for limit in each.limits
    ]
    if later:
        reason = f"a graph after a graph break specialized a size, which may be {name} by another name"
        return pb.Judgement(reason=reason, limits=later)
    return pb.Judgement(passed=True)


def _after_breaks(program: Program, sightings: list[_Sighting], solver: Solver) -> list[pb.GraphSizes]:
    broken = [each.entry.compile for each in sightings if each.function.graph_break(each.entry)]
    first = {each.trace: each.id for each in reversed(broken)}
    return [
        graph_sizes(function, entry, solver)
        for function in functions(program)
        for entry in function.cache
        if function.trace in first and function.after_graph_break and entry.compile.id > first[function.trace]
    ]
