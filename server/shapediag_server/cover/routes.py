"""Which requests go which way, worked out from those that were watched.

The watched requests form a tree: they share a branch for as long as their steps are the same. At each step
its numbers are put in terms of the parameters, and then so is the test, or each graph's guards. A request
is served if that leads it to the end of a branch. What falls off the tree is a gap.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shapediag_proto.tracefile import Expr
from shapediag_server.cover import columns
from shapediag_server.cover.formulas import GROWING, Column, Terms, grows, is_constant
from shapediag_server.cover.graphs import Graph
from shapediag_server.cover.samples import Sample, Step
from shapediag_server.cover.space import Region, Space, disjunction
from shapediag_server.cover.unexplained import Subject, Unexplained, deciding
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.symbolic.solving import Solver, Undecided, conjunction, fails, relation
from shapediag_server.symbolic.solving.logic import FALSE, TRUE
from shapediag_server.torchtext import sources


@dataclass
class Route:
    """The requests that take the same steps, so far or to their end."""

    samples: list[Sample]
    terms: Terms
    region: Region
    depth: int = 0
    graphs: tuple[str, ...] = ()
    # What is known of the sizes that grow from request to request.
    facts: tuple[Expr, ...] = ()
    # Nothing on the way was left unexplained.
    is_read: bool = True


@dataclass
class Visit:
    """One call of a compiled function, on one route."""

    site: str
    region: Region
    # By source.
    formulas: dict[str, Expr]
    # By compile id: where that graph accepts the call.
    accepted: dict[str, int]
    # By compile id: where that graph would then compile a specialization.
    specializing: dict[str, int] = field(default_factory=dict)


@dataclass
class PathMap:
    routes: list[Route] = field(default_factory=list)
    gaps: list[Region] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    # Each formula that is a table, with its parameter.
    tables: dict[Expr, str] = field(default_factory=dict)
    # By site and source: what is taken to be true of a size that grows.
    growth: dict[tuple[str, str], list[Expr]] = field(default_factory=dict)
    # By site and source: the numbers that a guard reads and no formula gives.
    unfitted: dict[tuple[str, str], None] = field(default_factory=dict)
    unexplained: list[Unexplained] = field(default_factory=list)
    # The compile ids of the graphs for which it is not known which calls would compile a specialization.
    unread_specializations: dict[str, None] = field(default_factory=dict)

    @property
    def gap(self) -> int:
        return union(each.mask for each in self.gaps)


def union(masks: Iterable[int]) -> int:
    whole = 0
    for each in masks:
        whole |= each
    return whole


class PathAnalyzer:
    """It keeps what it has worked out, for the next chart."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._substituted: dict[tuple[Expr, ...], Expr] = {}
        self._proved: dict[tuple[Expr, ...], bool] = {}

    def chart(
        self,
        samples: list[Sample],
        graphs: Mapping[str, Graph],
        growing: Collection[tuple[str, str]] = (),
        refused: int = 0,
    ) -> PathMap:
        """No sample is to be had of the requests in the mask `refused`."""
        self._chart, self._graphs, self._growing, self._refused = PathMap(), graphs, growing, refused
        if not samples:
            return PathMap(gaps=[self._space.everywhere])
        pending = [
            Route(samples, Terms(self._space, [each.point for each in samples]), self._space.everywhere)
        ]
        while pending:
            pending += [each for each in self._advance(pending.pop()) if each.region.mask]
        return self._chart

    def _advance(self, route: Route) -> list[Route]:
        ways: dict[object, list[int]] = defaultdict(list)
        for at, each in enumerate(route.samples):
            ways[each.steps[route.depth].site if route.depth < len(each.steps) else each.ending].append(at)
        if len(ways) > 1:
            site = route.samples[0].steps[route.depth - 1].site if route.depth else ""
            parts = list(ways.values())
            conditions = self._tell_apart(route, Subject("way", site), parts)
            return self._fork(route, [(way, [each]) for way, each in zip(parts, conditions, strict=True)])
        if route.depth == len(route.samples[0].steps):
            for site in sorted({site for each in route.samples for site in each.unread}):
                self._admit(route, Subject("test", site), [each.unread.get(site) for each in route.samples])
            self._chart.routes.append(route)
            return []
        steps = [each.steps[route.depth] for each in route.samples]
        route.depth += 1
        return self._enter(route, steps) if steps[0].kind == "graph" else self._compute(route, steps)

    def _fork(self, route: Route, sides: Sequence[tuple[list[int], list[Expr]]]) -> list[Route]:
        """Each side is the positions of its samples, and the conditions for taking it."""
        regions = [self._space.within(route.region, conditions) for _, conditions in sides]
        added = [conjunction(each.conditions[len(route.region.conditions) :]) for each in regions]
        if (any_side := disjunction(added)) is not TRUE:
            left = route.region.mask & ~union(each.mask for each in regions)
            self._chart.gaps.append(Region(left, (*route.region.conditions, fails(any_side))))
        if len(sides) == 1 and len(sides[0][0]) == len(route.samples):
            return [replace(route, region=regions[0])]
        return [
            replace(
                route, samples=[route.samples[at] for at in way], terms=route.terms.at(way), region=region
            )
            for (way, _), region in zip(sides, regions, strict=True)
        ]

    def _note(self, route: Route, subject: Subject, column: Sequence[Hashable]) -> Unexplained:
        mask = route.region.mask & ~self._refused
        self._chart.unexplained.append(Unexplained(self._space, subject, mask, route.terms.points, column))
        route.is_read = False
        return self._chart.unexplained[-1]

    def _keep_seen(self, route: Route, at: int) -> None:
        """The route keeps only the values of a parameter that it has samples of."""
        seen = self._space.is_among(at, (each[at] for each in route.terms.points))
        route.region = self._fork(route, [(list(range(len(route.samples))), [seen])])[0].region

    def _admit(self, route: Route, subject: Subject, column: Sequence[Hashable]) -> None:
        """Something that may decide where a request goes, and has not done so yet."""
        if len(set(column)) > 1 and (found := self._note(route, subject, column)).is_settled:
            assert found.parameter is not None
            self._keep_seen(route, found.parameter)

    def _tell_apart(self, route: Route, subject: Subject, parts: Sequence[list[int]]) -> Iterator[Expr]:
        """For each group of its samples, the condition for belonging to it."""
        group = {at: number for number, part in enumerate(parts) for at in part}
        found = self._note(route, subject, [group[at] for at in sorted(group)])
        for part in parts:
            guess = None if found.is_settled else route.terms.separate(part, list(group.keys() - part))
            if guess is None and (at := found.parameter) is not None:
                guess = self._space.is_among(at, (route.terms.points[each][at] for each in part))
            yield FALSE if guess is None else guess

    def _tabulate(self, route: Route, subject: Subject, column: Column) -> Expr | None:
        if deciding(route.terms.points, column) is None:
            return None
        at = self._note(route, subject, column).parameter
        assert at is not None
        self._keep_seen(route, at)
        table = route.terms.table(at, column)
        self._chart.tables[table] = self._space.names[at]
        return table

    def _put(self, expr: Expr, formulas: Mapping[str, Expr]) -> Expr:
        key = (expr, *(formulas[name] for name in sorted(expr.symbols)))
        if key not in self._substituted:
            self._substituted[key] = self._space.simple(expr.substitute(formulas))
        return self._substituted[key]

    def _compute(self, route: Route, steps: list[Step]) -> list[Route]:
        """A test or a sum in plain Python."""
        first, is_test, subject = steps[0], steps[0].kind == "test", Subject("test", steps[0].site)
        known, formulas = _columns(steps), _fixed_floats(steps)
        expr = None
        if all((each.text, each.floats) == (first.text, first.floats) for each in steps):
            for name, column in known.items():
                if formula := route.terms.fit(column) or (is_test and self._tabulate(route, subject, column)):
                    formulas[name] = formula
            with contextlib.suppress(ParseError):
                expr = parse(first.text)
        if expr is None or not expr.symbols <= formulas.keys():
            self._admit(route, subject, [each.numbers for each in steps] if is_test else ())
            return [route]
        if not is_test:
            self._add_term(route.terms, expr, formulas, {**known, **_repeated(first.floats, len(steps))})
            return [route]
        test = self._put(expr, formulas)
        if not test.symbols:
            return [route]
        held = self._space.holds(self._space.mask(test), route.terms.points)
        sides = [
            ([at for at, each in enumerate(held) if each is side], [condition])
            for side, condition in ((True, test), (False, fails(test)))
        ]
        return self._fork(route, [each for each in sides if each[0]])

    def _add_term(
        self, terms: Terms, expr: Expr, formulas: Mapping[str, Expr], known: columns.Columns
    ) -> None:
        column = columns.values(expr, known, len(terms.points)) if expr.symbols <= formulas.keys() else None
        if column is not None and all(type(each) is int for each in column):
            terms.add(self._put(expr, formulas), tuple(column))

    def _enter(self, route: Route, steps: list[Step]) -> list[Route]:
        site, known = steps[0].site, _columns(steps)
        labels = [each for each in self._graphs if any(each in step.accepting for step in steps)]
        formulas = self._formulas(route, site, known) | _fixed_floats(steps)
        needs = {label: self._needs(route, self._graphs[label], formulas, steps) for label in labels}
        accepted = {label: self._space.within(route.region, needs[label]).mask for label in labels}
        self._chart.visits.append(visit := Visit(site, route.region, formulas, accepted))
        for label in labels:
            if (selects := self._specializing(label, formulas, steps)) is not None:
                visit.specializing[label] = accepted[label] & self._space.mask(selects)
                needs[label].append(fails(selects))
        ways = {label: [at for at, step in enumerate(steps) if step.text == label] for label in labels}
        ways = {label: way for label, way in ways.items() if way}
        onward = self._fork(route, [(way, needs[label]) for label, way in ways.items()])
        for (label, way), each in zip(ways.items(), onward, strict=True):
            each.graphs += (label,)
            if any(len(sample.steps) > each.depth for sample in each.samples):
                own = {name: [column[at] for at in way] for name, column in known.items()}
                for size in self._graphs[label].sizes:
                    self._add_term(each.terms, size, formulas, own)
        return onward

    def _specializing(self, label: str, formulas: Mapping[str, Expr], steps: list[Step]) -> Expr | None:
        """The condition for a call that the graph accepts to compile a specialization, if that is known."""
        texts = {step.specializing.get(label) for step in steps if label in step.accepting}
        if texts == {None}:
            return None
        with contextlib.suppress(ParseError):
            expr = parse(next(iter(texts)) or "")
            is_known = len(texts) == 1 and expr.symbols <= formulas.keys()
            if is_known and not grows(selects := self._put(expr, formulas)):
                return selects
        self._chart.unread_specializations[label] = None
        return None

    def _formulas(self, route: Route, site: str, known: dict[str, Column]) -> dict[str, Expr]:
        formulas: dict[str, Expr] = {}
        # A stride is the product of smaller numbers, which must be known first.
        order = sorted(known, key=lambda name: (sources.is_layout(name), max(known[name]), name))
        for is_last_resort in (False, True):
            for name in (each for each in order if each not in formulas):
                is_growing = (site, name) in self._growing
                formula = route.terms.fit(known[name], is_growing)
                if formula is None and is_last_resort and is_growing:
                    formula = self._let_grow(route, site, name, known[name])
                elif formula is None and is_last_resort:
                    formula = self._tabulate(route, Subject("size", site, name), known[name])
                if formula is not None:
                    formulas[name] = formula
        return formulas

    def _let_grow(self, route: Route, site: str, name: str, column: Column) -> Expr:
        """A cache that is as long as the longest request so far. Guards must hold however long it gets."""
        symbol = Expr.symbol(f"{GROWING}{route.depth}{GROWING}{name}")
        facts = [relation("Ge", symbol, min(column))]
        for parameter, own in zip(self._space.symbols, zip(*route.terms.points, strict=True), strict=True):
            margins = [size - value for size, value in zip(column, own, strict=True)]
            if not is_constant(own) and margins[own.index(max(own))] == min(margins):
                facts.append(Expr("Ge", (symbol, relation("Add", parameter, min(margins)))))
        route.terms.add(symbol, column)
        route.facts += tuple(facts)
        self._chart.growth.setdefault((site, name), facts)
        return symbol

    def _needs(
        self, route: Route, graph: Graph, formulas: Mapping[str, Expr], steps: list[Step]
    ) -> list[Expr]:
        needs = list(self._conditions(route, graph, formulas, steps))
        if growing := [each for each in needs if grows(each)]:
            needs = [each for each in needs if not grows(each)]
            given = (*route.facts, *route.region.conditions, *needs)
            needs += [] if all(self._follows(each, given) for each in growing) else [FALSE]
        # Where its sizes fit and a call was turned away all the same, another guard depends on the parameters.
        fitting = self._space.holds(self._space.within(route.region, needs).mask, route.terms.points)
        if any(fits and graph.label not in step.accepting for fits, step in zip(fitting, steps, strict=True)):
            within = [at for at, step in enumerate(steps) if fitting[at] or graph.label in step.accepting]
            taken = [graph.label in steps[at].accepting for at in within]
            sides = [[at for at, each in enumerate(taken) if each is side] for side in (True, False)]
            fitted = replace(
                route, terms=route.terms.at(within), region=self._space.within(route.region, needs)
            )
            needs.append(next(self._tell_apart(fitted, Subject("guard", graph.site), sides)))
        return needs

    def _conditions(
        self, route: Route, graph: Graph, formulas: Mapping[str, Expr], steps: list[Step]
    ) -> Iterator[Expr]:
        for each in graph.conditions:
            names = sorted(each.expr.symbols)
            if not (absent := each.expr.symbols - formulas.keys()):
                yield self._put(each.expr, formulas)
            elif absent <= dict(steps[0].floats).keys():
                read = [tuple(map((step.values | dict(step.floats)).get, names)) for step in steps]
                self._admit(route, Subject("size", graph.site, min(absent)), read)
            # A constant that cannot be read is like any guard that is not on sizes.
            elif each.origin != "static" or len(names) > 1 or all(names[0] in one.values for one in steps):
                self._chart.unfitted[graph.site, min(absent)] = None
                yield FALSE

    def _follows(self, claim: Expr, given: tuple[Expr, ...]) -> bool:
        if (key := (claim, *given)) not in self._proved:
            try:
                self._proved[key] = self._space.find([*given, fails(claim)], Solver()) is None
            except Undecided:
                self._proved[key] = False
        return self._proved[key]


def _columns(steps: list[Step]) -> dict[str, Column]:
    """The numbers that every one of them has."""
    names = set(steps[0].values).intersection(*(each.values for each in steps))
    return {name: tuple([each.values[name] for each in steps]) for name in sorted(names)}


def _fixed_floats(steps: list[Step]) -> dict[str, Expr]:
    shared = set(steps[0].floats).intersection(*(each.floats for each in steps))
    return {name: Expr("Float", atom=repr(each)) for name, each in shared}


def _repeated(floats: Iterable[tuple[str, float]], count: int) -> columns.Columns:
    return {name: [each] * count for name, each in floats}
