"""`profile`: the costs of symbolic reasoning by line and by expression, and on a timeline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import profile_pb2 as pb
from shapediag_proto.v1.trace_pb2 import Event
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, compile_of, compiles
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import environment
from shapediag_server.analysis.queries.caveats import caveats
from shapediag_server.analysis.queries.profile.costs import Cost, costs
from shapediag_server.analysis.queries.profile.growth import Growth
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.places import located

_MAX_TEXT = 200
# An expression this small has not grown.
_SMALL = 8


def profile(program: Program, top: int = 20, *, spans: bool = False) -> pb.Profile:
    profilers = {each: _Profiler(each) for each in program.processes}
    every = [cost for each in profilers.values() for cost in each.costs]
    tracks = {compiled: number for number, compiled in enumerate(program.compiles, 1)}
    expressions = (row for each in profilers.values() for row in each.expressions(top))
    largest = (row for each in profilers.values() for row in each.largest(top))
    answer = pb.Profile(
        compile_seconds=_seconds(
            sum(profilers[each.trace].elapsed_ns(each) for each in program.compiles if not each.row.parent)
        ),
        symbolic_seconds=_seconds(_total(every)),
        sampled_seconds=_seconds(sum(each.self_ns for each in every if each.sampled)),
        unfinished=[
            profilers[each.trace].work(each) for each in program.compiles if each.end.outcome == "unfinished"
        ],
        lines=_lines(profilers.values(), top),
        expressions=sorted(expressions, key=lambda row: -row.seconds)[:top],
        largest=sorted(largest, key=lambda row: -row.nodes)[:top],
        spans=(span for each in profilers.values() for span in each.spans(tracks)) if spans else (),
        complete=program.complete,
        caveats=caveats(program),
    )
    if program.main.header.origin == "imported":
        answer.caveats.append("a log does not time symbolic reasoning; record the program to profile it")
    return answer


def _lines(profilers: Iterable[_Profiler], top: int) -> Iterator[pb.LineCost]:
    groups: dict[object, tuple[Place | None, list[Cost]]] = {}
    for profiler in profilers:
        for cost in profiler.costs:
            place = profiler.place(cost.event.stack)
            groups.setdefault((places.line_key(place), "" if place else cost.event.phase), (place, []))[
                1
            ].append(cost)
    for place, group in sorted(groups.values(), key=lambda each: _total(each[1]), reverse=True)[:top]:
        phases = Counter[str]()
        for cost in group:
            phases[cost.event.phase] += cost.self_ns
        yield pb.LineCost(
            location=located(place),
            seconds=_seconds(_total(group)),
            calls=sum(each.calls for each in group),
            phase=phases.most_common(1)[0][0],
        )


def _seconds(nanoseconds: int) -> float:
    return round(nanoseconds / 1e9, 6)


def _total(group: list[Cost]) -> int:
    return sum(each.self_ns for each in group)


class _Profiler:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.costs = costs(trace)
        self._growth = Growth(trace)
        self._places: dict[int, Place | None] = {}
        self._last_ns = {event.compile: event.time_ns for event in trace.record.events}

    def place(self, stack: int) -> Place | None:
        if stack not in self._places:
            self._places[stack] = places.innermost(self._trace, stack)
        return self._places[stack]

    def _environment(self, event: Event) -> int:
        return event.environment or compile_of(self._trace, event.compile).env.id

    def _text(self, cost: Cost) -> str:
        if not cost.expression:
            return "(writing out the guards)"
        env = environment(self._trace, self._environment(cost.event))
        return names.text(env, self._trace.expr(cost.expression), _MAX_TEXT)

    def elapsed_ns(self, compiled: Compile) -> int:
        if compiled.end.outcome != "unfinished":
            return compiled.end.elapsed_ns
        return max(self._last_ns.get(compiled.id, 0) - compiled.row.start_ns, 0)

    def work(self, compiled: Compile) -> pb.Work:
        trace, work = self._trace, pb.Work(compile=compiled.label, function=compiled.function)
        cost = next(
            (each for each in self.costs if each.unfinished and each.event.compile == compiled.id), None
        )
        events = (each for each in reversed(trace.record.events) if each.compile == compiled.id)
        event = cost.event if cost else next((each for each in events if self.place(each.stack)), Event())
        work.MergeFrom(pb.Work(location=located(self.place(event.stack)), phase=event.phase))
        if cost:
            expr = trace.expr(cost.expression)
            work.step, work.expression, work.nodes = cost.step, self._text(cost), expr.size
            work.seconds = _seconds(cost.elapsed_ns)
            work.growth.extend(self._growth.steps(self._environment(event), expr, event.operator))
        return work

    def expressions(self, top: int) -> Iterator[pb.ExpressionCost]:
        groups = defaultdict(list)
        for cost in self.costs:
            groups[cost.event.compile, self._trace.expr(cost.expression)].append(cost)
        for group in sorted(groups.values(), key=_total, reverse=True)[:top]:
            main = max(group, key=lambda each: (bool(self.place(each.event.stack)), each.self_ns))
            yield pb.ExpressionCost(
                compile=self._trace.label(main.event.compile),
                expression=self._text(main),
                nodes=self._trace.expr(main.expression).size if main.expression else 0,
                seconds=_seconds(_total(group)),
                calls=sum(each.calls for each in group),
                location=located(self.place(main.event.stack)),
            )

    def largest(self, top: int) -> list[pb.LargeExpression]:
        """The largest of each line: one line asks about many variants of the same expression."""
        trace = self._trace
        seen: dict[Expr, tuple[int, int, int]] = {}
        for (env, expr), maker in self._growth.makers.items():
            seen.setdefault(expr, (env, trace.operator(maker).stack, maker))
        for cost in self.costs:
            event = cost.event
            if self.place(event.stack):
                seen.setdefault(
                    trace.expr(cost.expression), (self._environment(event), event.stack, event.operator)
                )
        found: dict[tuple[str, int], pb.LargeExpression] = {}
        for expr in sorted(seen, key=lambda each: each.size, reverse=True):
            env, stack, operator = seen[expr]
            if len(found) == top or expr.size <= _SMALL:
                break
            if (line := places.line_key(self.place(stack))) not in found:
                found[line] = pb.LargeExpression(
                    compile=trace.label(trace.environment(env).compile),
                    expression=names.text(environment(trace, env), expr, _MAX_TEXT),
                    nodes=expr.size,
                    location=located(self.place(stack)),
                    growth=self._growth.steps(env, expr, operator),
                )
        return list(found.values())

    def spans(self, tracks: Mapping[Compile, int]) -> Iterator[pb.Span]:
        for compiled in compiles(self._trace):
            yield pb.Span(
                name=f"{compiled.label} {compiled.function}",
                category="compile",
                track=tracks[compiled],
                start_ns=compiled.row.start_ns,
                elapsed_ns=self.elapsed_ns(compiled),
                location=located(places.call_place(self._trace, compiled.id)),
                unfinished=compiled.end.outcome == "unfinished",
            )
        outermost: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for cost in self.costs:
            end, earlier = cost.event.time_ns, outermost[cost.event.compile]
            start = max(end - cost.elapsed_ns, min(self._trace.compile(cost.event.compile).start_ns, end))
            # A step's time leaves out the recorder's, so it is stretched to hold the steps inside it.
            while earlier and earlier[-1][1] > start:
                start = min(start, earlier.pop()[0])
            earlier.append((start, end))
            yield pb.Span(
                name=self._text(cost),
                category=f"{cost.step} (sampled)" if cost.sampled else cost.step,
                track=tracks.get(compile_of(self._trace, cost.event.compile), 0),
                start_ns=start,
                elapsed_ns=end - start,
                location=located(self.place(cost.event.stack)),
                phase=cost.event.phase,
                unfinished=cost.unfinished,
            )
