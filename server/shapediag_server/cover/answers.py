"""What an exploration comes to, as a client is told it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import cover_pb2 as pb
from shapediag_proto.v1 import job_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.model.errors.failures import fatal_failure
from shapediag_server.analysis.model.recompiles import breaks
from shapediag_server.analysis.queries.caveats import caveats
from shapediag_server.analysis.wording.phrases import brief, counted, listed
from shapediag_server.analysis.wording.places import located
from shapediag_server.cover import late_compiles, limits, regions
from shapediag_server.cover.exploration import Ended, Exploration
from shapediag_server.cover.formulas import GROWING
from shapediag_server.cover.refusals import refusals, shown_as_refused
from shapediag_server.cover.routes import union
from shapediag_server.cover.session import Obstructed
from shapediag_server.cover.space import Point, Space
from shapediag_server.cover.splits import split
from shapediag_server.cover.unexplained import Subject
from shapediag_server.experiments import confining
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.symbolic import show
from shapediag_server.symbolic.solving import relation
from shapediag_server.torchtext import sources

_MOST_SIZES, _MOST_REFUSALS = 40, 8
_EXTENTS = {"all": "{}", "likely": "{}, going by the requests that were tried", "some": "at least {}"}
# In torch's names for the graph breaks at which plain Python gets to see a tensor's data.
_ON_DATA = ("data-dependent", "data dependent", "dynamic shape operator", "tensor.item()", "tensor.tolist()")


def coverage(explored: Exploration, ending: Exception | None, trace: Path) -> pb.Coverage:
    """With no `ending`, its calls were replayed in a fresh process and nothing more compiled."""
    space, program = explored.space, Program.of(Trace.open(trace))
    if ending:
        explored.break_off()
    diagnoses = program.view(findings).diagnoses
    answer = pb.Coverage(
        calls=[_request(space, each) for each in explored.calls],
        parameters=space.parameters,
        requests=space.total,
        tried=len(explored.tried),
        sizes=list(dict.fromkeys(_sizes(explored)))[:_MOST_SIZES],
        findings=map(finding, diagnoses),
        refused=_refused(explored),
        notes=_notes(explored, program),
    )
    refused = shown_as_refused(explored)
    first, *others = regions.planes(explored, refused)
    answer.plane.CopyFrom(first)
    answer.other_planes.extend(others)
    answer.left = regions.words(space, explored.left)
    answer.graphs.extend(_graphs(explored, refused, diagnoses, is_whole=not ending))
    if any(each.split.origin == "zero_one" for each in answer.graphs):
        answer.notes.extend(_for_ones(explored))
    if ending is None:
        _judge(answer, explored, program)
        if explored.session.refusals:
            answer.notes.append(
                f"{confining.describe(explored.session.refusals)}; the program went on without it"
            )
    else:
        _end(answer, explored, ending, program)
    _heed_limit(answer, explored)
    answer.warm_up = _warm_up(answer, explored)
    return answer


def _graphs(
    explored: Exploration, refused: int, diagnoses: Sequence[Diagnosis], is_whole: bool
) -> Iterator[pb.CoveredGraph]:
    splits = dict(_splits(explored, diagnoses))
    for label, why in splits.items():
        graph = explored.session.graphs[label]
        others = [
            later
            for later, each in splits.items()
            if each and each.neighbour == label and each.origin in ("other", "arguments")
        ]
        words = regions.words(explored.space, _served_by(explored, label, others) & ~refused)
        yield pb.CoveredGraph(
            id=label,
            function=graph.function,
            call=explored.made_by.get(label, len(explored.calls) + 1),
            seconds=round(graph.compile.end.elapsed_ns / 1e9, 3),
            region=words if is_whole or not words or not explored.left else f"at least {words}",
            split=why,
        )


def _splits(explored: Exploration, diagnoses: Sequence[Diagnosis]) -> Iterator[tuple[str, pb.Split | None]]:
    """Each graph's label and why it was compiled, in the order of compiling."""
    graphs = explored.session.graphs
    calls = [step.accepting for each in explored.samples for step in each.calls]
    # For each graph so far, the positions of the calls that it accepts.
    accepted: dict[str, set[int]] = {}
    for label, graph in sorted(graphs.items(), key=lambda pair: pair[1].compile.id):
        own = {at for at, accepting in enumerate(calls) if label in accepting}
        outdone = [
            graphs[earlier]
            for earlier, theirs in accepted.items()
            if theirs <= own and (theirs or graphs[earlier].site == graph.site)
        ]
        why = split(graph, outdone, diagnoses)
        # A graph that serves nothing, as when a cache has outgrown it, accounts for one later graph.
        if why and why.avoidable and not accepted.get(why.neighbour):
            accepted.pop(why.neighbour, None)
        accepted[label] = own
        yield label, why


def _served_by(explored: Exploration, label: str, others: Sequence[str] = ()) -> int:
    """A guard that is not on sizes has no formula. It is taken to fail where the `others` that it led to accept."""
    seen = (each.point for each in explored.samples if any(label in step.accepting for step in each.calls))
    return explored.space.mask_of(seen) | union(
        each.accepted.get(label, 0) & ~union(each.accepted.get(other, 0) for other in others)
        for each in explored.chart.visits
    )


def _for_ones(explored: Exploration) -> Iterator[str]:
    """Where a parameter is itself a size, and its value 1 takes several graphs."""
    space, visits = explored.space, explored.chart.visits
    serves = [_served_by(explored, label) for label in explored.session.graphs]
    sizes = {formula for each in visits for formula in each.formulas.values()}
    for name, symbol, values in zip(space.names, space.symbols, space.values, strict=True):
        if symbol in sizes and 1 in values and len(values) > 1:
            others = ~space.mask(relation("Eq", symbol, 1))
            if (count := sum(bool(each) and not each & others for each in serves)) > 1:
                yield (
                    f"{count} graphs serve only {name} 1, a size that torch compiles apart; "
                    "padding it to 2 should need fewer (untried)"
                )


def _request(space: Space, point: Point) -> job_pb2.Request:
    return job_pb2.Request(values=dict(zip(space.names, point, strict=True)))


def stopped(answer: pb.Coverage, reason: Stopped) -> pb.Coverage:
    answer.reason = f"{reason}, with {counted(len(answer.calls), 'call')} found and not confirmed"
    return answer


def _end(answer: pb.Coverage, explored: Exploration, ending: Exception, program: Program) -> None:
    answer.verdict = "unknown"
    if isinstance(ending, Stopped):
        stopped(answer, ending)
        answer.notes.append(f"it was stopped at this step: {explored.shared.activity}")
    elif isinstance(ending, Ended):
        answer.verdict, answer.reason = ending.verdict, ending.reason
        if ending.growth and (place := located(ending.growth.place)):
            answer.cause.CopyFrom(place)
        if ending.sample and ending.verdict == "recompiles":
            answer.counterexample.CopyFrom(_request(explored.space, ending.sample.point))
        elif ending.sample and ending.sample.location.file:
            answer.cause.CopyFrom(ending.sample.location)
    elif isinstance(ending, Obstructed):
        when = (
            f"at the request {explored.named(ending.point)}" if ending.point else "as the target was imported"
        )
        answer.reason = f"{when}, {ending.reason}"
        del answer.findings[:]
    else:
        fatal = failure.headline if (failure := fatal_failure(program.main)) else str(ending)
        when = "during a request" if explored.session.program else "as it was imported"
        answer.reason = f"the target failed {when}: {fatal}"
        if program.compiles and not explored.session.program:
            answer.notes.append(
                "the target calls the model as it is imported; "
                'put those calls under `if __name__ == "__main__":` to start from no graphs'
            )


def _judge(answer: pb.Coverage, explored: Exploration, program: Program) -> None:
    after = counted(len(explored.calls), "warm-up call")
    tried_all = answer.tried == answer.requests
    if problem := _problem(explored, program):
        answer.verdict, answer.reason = "unknown", problem
        return
    if doubt := _doubt(explored, program, tried_all):
        answer.verdict = "checked"
        answer.reason = (
            f"after {after}, {answer.tried:,} of {answer.requests:,} requests were tried and none recompiled; "
            f"there is no proof, since {doubt}"
        )
    else:
        answer.verdict = "proved"
        answer.reason = f"after {after}, none of the {answer.requests:,} requests recompiles"
        answer.reason += ", unless the program refuses it" * bool(answer.refused)
        answer.assumptions.extend(_assumptions(explored, tried_all and not explored.drift))


def _heed_limit(answer: pb.Coverage, explored: Exploration) -> None:
    """The search itself runs with no limit."""
    exceeded = explored.session.limits.exceeded
    if not exceeded or answer.verdict in ("unbounded", "recompiles"):
        return
    answer.recompile_limit = exceeded[0].needed
    passes = limits.describe(exceeded[0], _function(explored, exceeded[0].site))
    if answer.verdict == "unknown":
        answer.notes.append(passes)
    else:
        answer.reason = f"{passes}; with the limit raised it is {answer.verdict}: {answer.reason}"
        answer.verdict = "unknown"


def _function(explored: Exploration, site: str) -> str:
    return next(
        (each.function for each in explored.session.graphs.values() if each.site == site), "a function"
    )


def _problem(explored: Exploration, program: Program) -> str:
    """Why it means nothing that no request recompiled."""
    for each in program.compiles:
        if each.end.outcome == "limit":
            return f"{each.function} reached torch's recompile limit, and other sizes now run uncompiled"
    if explored.session.compiles_in_children:
        return "it compiles in another process, where requests cannot be followed"
    if not explored.served:
        first = next(iter(explored.shared.refused.values()))
        return f"each of the {len(explored.tried):,} requests that were tried raises: {first.error}"
    for each in () if explored.session.graphs else program.compiles:
        why = next((one.reason for one in breaks.breaks(each)), "it found no operator there")
        return f"torch runs {each.function} uncompiled: {why}"
    if explored.eager_stances and not any(each.calls for each in explored.samples):
        return (
            f"under the stance {listed(sorted(explored.eager_stances))}, no request reached a compiled graph"
        )
    return "" if explored.session.graphs else "no request reached a compiled graph"


def _doubt(explored: Exploration, program: Program, tried_all: bool) -> str:
    drift, chart = explored.drift, explored.chart
    for each in (each for compiled in program.compiles for each in breaks.breaks(compiled)):
        if any(words in f"{each.type} {each.reason}".lower() for words in _ON_DATA):
            return f"what follows {brief(each.place)} depends on the data"
    for site in sorted(drift.tests):
        return f"the test at {_line(site)} met other numbers when a request was repeated"
    for site, source in sorted(drift.random, reverse=True):
        what = f"another {_spelled(explored, site, source)}" if source else "other compiled calls"
        return f"the same request led to {what} when it was repeated"
    for doubt in late_compiles.depending_on_order(explored):
        return doubt
    if tried_all and not drift:
        return ""
    for doubt in late_compiles.unaccounted(explored):
        return doubt
    for fault in filter(None, (each.fault for each in explored.samples)):
        return f"a request could not be followed ({fault})"
    visited = {step.site for each in explored.samples for step in each.calls}
    for label, graph in explored.session.graphs.items():
        if graph.site not in visited and explored.made_by[label]:
            return f"no request was seen to call {graph.function}, which may run on another thread"
    if program.gaps:
        return f"the trace is incomplete: {program.gaps[0]}"
    for unexplained in explored.unsettled:
        return f"it is not known how {_subject(explored, unexplained.subject)} follows from the parameters"
    if explored.is_closed:
        return ""
    for site, source in chart.unfitted:
        return f"no formula in the parameters gives {_spelled(explored, site, source)}"
    for site, source in chart.growth:
        return f"{_spelled(explored, site, source)} depends on earlier requests"
    if explored.shared.refused.keys() - {each.point for route in explored.refusals for each in route.samples}:
        return "no test in the code says which requests it refuses"
    return "the solver could not decide"


def _line(site: str) -> str:
    return Path(site.rsplit(":", 2)[0]).name


def _subject(explored: Exploration, subject: Subject) -> str:
    graph = next((each for each in explored.session.graphs.values() if each.site == subject.site), None)
    if subject.kind == "size":
        return _spelled(explored, subject.site, subject.source)
    if subject.kind == "test":
        return f"the test at {_line(subject.site)}"
    if graph and subject.kind == "guard":
        return f"a guard of {graph.function} that is not on sizes"
    return f"what comes after {graph.function if graph else _line(subject.site) or 'the start'}"


def _spelled(explored: Exploration, site: str, source: str) -> str:
    return next(each for each in explored.session.graphs.values() if each.site == site).compile.env.spell(
        source
    )


def _formula(explored: Exploration, site: str, expr: Expr) -> str:
    tables = explored.chart.tables

    def rebuild(node: Expr, args: list[Expr]) -> Expr:
        return (
            Expr.symbol(f"table[{tables[node]}]") if node in tables else Expr(node.op, tuple(args), node.atom)
        )

    return show(expr.fold(rebuild), lambda name: _spelled(explored, site, name.rpartition(GROWING)[2]), 60)


def _sizes(explored: Exploration) -> Iterator[str]:
    found: dict[tuple[str, str], dict[Expr, None]] = defaultdict(dict)
    for visit in sorted(explored.chart.visits, key=lambda each: -each.region.mask.bit_count()):
        for source, formula in sorted(visit.formulas.items()):
            if (
                formula.symbols
                and not sources.is_layout(source)
                and (visit.site, source) not in explored.chart.growth
            ):
                found[visit.site, source][formula] = None
    for (site, source), formulas in found.items():
        texts = list(dict.fromkeys(_formula(explored, site, each) for each in formulas))
        yield f"{_spelled(explored, site, source)} = {' or '.join(texts[:3])}{' or ...' * (len(texts) > 3)}"


def _assumptions(explored: Exploration, tried_all: bool) -> Iterator[str]:
    space, chart = explored.space, explored.chart
    if tried_all:
        yield "a request does the same each time; every one was run"
    else:
        watched = {each.point for each in explored.samples} | explored.shared.refused.keys()
        whole = [
            name
            for at, name in enumerate(space.names)
            if len({p[at] for p in watched}) == len(space.values[at])
        ]
        among = f", with every value of {listed(whole)}" if whole else ""
        yield f"sizes follow from the parameters as they did in {len(watched):,} requests{among}"
        for (site, _), facts in list(chart.growth.items())[:2]:
            kept = " and ".join(_formula(explored, site, each) for each in facts)
            yield f"a size that grows from request to request keeps {kept}"
        followers: dict[str, list[str]] = defaultdict(list)
        for each in (each for each in chart.unexplained if not sources.is_layout(each.subject.source)):
            followers[space.names[each.parameter or 0]].append(_subject(explored, each.subject))
        for name, subjects in followers.items():
            yield f"only {name}, of which each value was tried, decides {listed(subjects)}"
        yield "guards that are not on sizes (dtypes, flags, modules) depend on nothing but what was seen"
    yield "real requests differ from these only in their data, and data decides no size"
    yield "the process makes these calls first and in this order, with no compile cache or profile of other runs"


def _notes(explored: Exploration, program: Program) -> Iterator[str]:
    yield from caveats(program) if program.main.outcome == "ok" else ()
    if at_import := sum(not call for call in explored.made_by.values()):
        yield f"importing the target compiles {counted(at_import, 'graph')}, and the plan builds on that"
    if skipped := [
        each.function for each in program.compiles if each.end.outcome == "skipped" and breaks.breaks(each)
    ]:
        yield f"torch runs {listed(skipped)} uncompiled"
    yield from late_compiles.notes(explored)
    if explored.eager_stances:
        stances = listed(sorted(explored.eager_stances))
        yield f"the target sets the stance {stances}, so a request that compiles nothing may run uncompiled"
    if program.main.event_ids("cuda_graph"):
        yield "each new size also records a CUDA graph, which is no recompile; --traffic chooses sizes to pad to"


def _refused(explored: Exploration) -> Iterator[pb.RefusedRequests]:
    for first, mask, extent in itertools.islice(refusals(explored), _MOST_REFUSALS):
        words = regions.words(explored.space, mask) or "one request"
        yield pb.RefusedRequests(
            region=_EXTENTS[extent].format(words),
            example=_request(explored.space, first.point),
            error=first.error,
            location=first.location if first.location.file else None,
        )


def _warm_up(answer: pb.Coverage, explored: Exploration) -> str:
    greeting, names = explored.session.greeting, explored.space.names
    if not explored.calls or answer.verdict == "unbounded":
        return ""
    lines = list(greeting.preamble)
    if answer.HasField("recompile_limit"):
        lines = [*["import torch"] * ("import torch" not in lines), *lines, ""]
        lines += limits.raising_lines(explored.session.limits, lambda site: _function(explored, site))
    calls = [each if len(names) > 1 else each[0] for each in explored.calls]
    lines += [*[""] * bool(lines), f"for {', '.join(names)} in {calls}:"]
    return "\n".join([*lines, *(f"    {each}" for each in greeting.statement)]) + "\n"
