"""One process, from its warm-up to the point where no request is known that would recompile."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shapediag_server.cover.growth import Growth, growth
from shapediag_server.cover.routes import PathAnalyzer, Route, union
from shapediag_server.cover.samples import Drift, Sample
from shapediag_server.cover.session import Session
from shapediag_server.cover.space import Point, Region, Space, between
from shapediag_server.cover.unexplained import Unexplained
from shapediag_server.symbolic.solving import Solver, Undecided

# Each route is tested at its edges, and at so many points inside.
_INSIDE = 6
# A request that stands for one value of a parameter is the least of so many.
_CHOICES = 6
_REPEATED, _MOST_AT_ONCE = 12, 4096
_MOST_CALLS, _MOST_GRAPHS = 256, 64
_LISTED = 2**20
# The share of its patience that goes to random requests, when it is too short for them all.
_RANDOM_SHARE = 0.1
# For calls that are not enough: the share of its patience, the rounds, and the requests of the gap in each.
_OUTLINE_SHARE, _OUTLINE_ROUNDS, _OUTLINE_SAMPLES = 0.3, 24, 64


class Compiled(Exception):
    """There is a new graph, so all that was watched is out of date."""


@dataclass
class Ended(Exception):
    """Exploring further is of no use."""

    verdict: str
    reason: str = ""
    sample: Sample | None = None
    growth: Growth | None = None


class GivenUp(Ended):
    """A call made torch run a function uncompiled from then on. Another first call may not."""


@dataclass
class Shared:
    """What holds for every process of a search."""

    space: Space
    only_check: bool
    # How many seconds may go to each kind of request that is not expected to compile anything.
    patience: float
    # Whether to run the requests that the formulas speak for too, as far as there is time.
    tries_all: bool = True
    refused: dict[Point, Sample] = field(default_factory=dict)
    activity: str = ""

    def __post_init__(self) -> None:
        self.analyzer = PathAnalyzer(self.space)


class Exploration:
    def __init__(self, session: Session, shared: Shared) -> None:
        self.session, self.shared, self.space = session, shared, shared.space
        self.calls: list[Point] = []
        # By compile id: the position of the call that made it, from 1.
        self.made_by: dict[str, int] = {}
        # By the position of a call, from 1: as in ProbeSample.
        self.compiled_late: dict[int, list[str]] = {}
        self.chart = shared.analyzer.chart([], {})
        self.refusals: list[Route] = []
        # When calls are only checked: the requests that would have compiled, in order.
        self.missed: list[Point] = []
        self._is_outlined = False
        self._forget()

    def _forget(self) -> None:
        self.samples: list[Sample] = []
        self.served: set[Point] = set()
        self.eager_stances: set[str] = set()
        self.drift = Drift.of(())
        # Whether the chart leaves no request out.
        self.is_closed = False
        self._watched: set[Point] = set()

    @property
    def tried(self) -> set[Point]:
        return self.served | self.shared.refused.keys()

    @property
    def refused(self) -> int:
        return self.space.mask_of(self.shared.refused) | union(each.region.mask for each in self.refusals)

    @property
    def left(self) -> int:
        """The requests that are not known to be served or refused."""
        return self.chart.gap & ~(self.space.mask_of(self.served) | self.refused)

    @property
    def unserved(self) -> int:
        """Those of `left` that no graph serves, going by the requests that were tried."""
        return self.left if self._is_outlined else self.left & self.space.mask_of(self.missed)

    @property
    def unsettled(self) -> list[Unexplained]:
        return [each for each in self.chart.unexplained if not each.is_settled]

    def warm(self, point: Point) -> None:
        self.shared.activity = f"warm-up call {len(self.calls) + 1}: {self.named(point)}"
        (sample,) = self.session.make("warm", [point])
        self._forget()
        if sample.outcome != "served":
            how = "raises" if sample.outcome == "refused" else "raises only when compiled"
            raise Ended("unknown", f"the request {self.named(point)} {how}: {sample.error}", sample)
        self.calls.append(point)
        self.compiled_late[len(self.calls)] = sample.compiled_late
        if point in self.space:
            self.space.admit(point)
        self.made_by = dict.fromkeys(self.session.graphs, len(self.calls)) | self.made_by
        if function := self.session.given_up():
            raise GivenUp(
                "unknown", f"after the request {self.named(point)}, torch runs {function} uncompiled"
            )

    def explore(self, thoroughly: bool) -> None:
        """Add calls until no gap is found. Searching `thoroughly` is given up when it finds one."""
        while True:
            try:
                self._settle()
                if thoroughly:
                    self._sweep()
                    self._explain()
                    self._try_the_rest()
                    self._repeat()
                    self._settle()
                return
            except Compiled:
                thoroughly = False

    def outline(self) -> None:
        """After a request that would compile, find out which requests the graphs do serve."""
        deadline = time.monotonic() + self.shared.patience * _OUTLINE_SHARE
        self.shared.activity = "finding the requests that the calls do serve"
        for _ in range(_OUTLINE_ROUNDS):
            self.survey()
            left = self.left
            in_gap = [
                *itertools.islice(self.space.scattered(left), _OUTLINE_SAMPLES),
                *self.space.edges(left),
            ]
            wanted = dict.fromkeys([*self._calls_in_range(), *self._tests(), *in_gap])
            if not (points := [each for each in wanted if each not in self._watched]):
                # A request that was served although it is in the gap shows that others there may be.
                unexplained = self.chart.gap & self.space.mask_of(self.served.difference(self.calls))
                self._is_outlined = not unexplained and not self.drift
                return
            if time.monotonic() > deadline:
                return
            self._make("watch", points, deadline - time.monotonic())

    def _settle(self) -> None:
        # They come first, before a long request can leave a long cache behind.
        self._make("watch", [each for each in self._calls_in_range() if each not in self._watched])
        began, has_repeated = time.monotonic(), False
        for count in itertools.count():
            self.survey()
            self.shared.activity = f"looking for a request that needs warm-up call {len(self.calls) + 1}"
            # A table or a guess needs many requests, and a gap that compiles shows at the first.
            is_patient = count < 8 or time.monotonic() - began < self.shared.patience
            in_gap = self._from_gap(min(2**count, _MOST_AT_ONCE)) if is_patient else []
            tests = [] if in_gap and not count else self._tests()
            tests = tests if is_patient or time.monotonic() - began < 4 * self.shared.patience else []
            if in_gap or tests:
                self._make("watch", [*in_gap[:1], *tests])
                self._make("watch", in_gap[1:], self.shared.patience)
            elif has_repeated and (not is_patient or not self._look_between()):
                self.is_closed = self.is_closed and not self._tests()
                return
            if not has_repeated and (tests or not in_gap):
                has_repeated = True
                self._repeat()

    def survey(self) -> None:
        analyzer, refused = self.shared.analyzer, self.shared.refused.values()
        self.drift = Drift.of(self.samples)
        served = self.space.mask_of(self.served)
        self.refusals = [
            each
            for each in analyzer.chart([each for each in refused if each.explained], {}).routes
            if each.is_read and not each.region.mask & served
        ]
        self.chart = analyzer.chart(self.samples, self.session.graphs, self.drift.growing, self.refused)
        if self.missed:
            self._narrow_routes()
        # A request that was served once says nothing of the next time if something changes in between.
        self.is_closed = self.space.is_whole and not self.left and not (self.drift and self._rests_on_tries())

    def _narrow_routes(self) -> None:
        """Take the missed requests out of them. What turned one away, such as a flag, is in no served sample."""
        space, missed, removed = self.space, self.space.mask_of(self.missed), 0
        for route in self.chart.routes:
            whole, columns = route.region.mask, zip(*route.terms.points, strict=True)
            limits = [
                limit
                for symbol, column in zip(space.symbols, columns, strict=True)
                for limit in (between(symbol, min(column), None), between(symbol, None, max(column)))
            ]
            while limits and (wrong := route.region.mask & missed):
                limits.sort(key=lambda each: -(wrong & space.mask(each)).bit_count())
                route.region = space.within(route.region, [limits.pop()])
            if route.region.mask & missed:
                route.region = Region(0)
            removed |= whole & ~route.region.mask
        self.chart.routes = [each for each in self.chart.routes if each.region.mask]
        self._leave_open(removed & ~union(each.region.mask for each in self.chart.routes))

    def _leave_open(self, mask: int) -> None:
        self.chart.gaps.append(Region(mask))
        for visit in self.chart.visits:
            visit.accepted = {label: each & ~mask for label, each in visit.accepted.items()}

    def _rests_on_tries(self) -> bool:
        return bool(self.chart.gap & self.space.mask_of(self.served))

    def _calls_in_range(self) -> list[Point]:
        return [each for each in dict.fromkeys(self.calls) if each in self.space]

    def _from_gap(self, count: int) -> list[Point]:
        if not (left := self.left):
            return []
        if self.calls and not self.shared.only_check:
            self._stop_growth()
        # A first graph is static, so it may as well be for a request that needs its own in any case.
        if not self.calls and not self.shared.refused and not self.samples:
            first = min(self.space.scattered(left), key=self._oddity)
            first = tuple(
                1 if 1 in every else each for each, every in zip(first, self.space.values, strict=True)
            )
            return [first]
        found = list(itertools.islice(self.space.scattered(left), 64 + 4 * count))
        found.sort(key=self._oddity)
        found[:3] = sorted(found[:3], key=lambda each: (self._oddity(each), math.prod(each)))
        return list(dict.fromkeys([*_with_new_values(found), *found]))[:count]

    def _oddity(self, point: Point) -> int:
        """How likely a graph that is compiled here is to serve less than it could."""
        first = self.calls[0] if len(self.calls) == 1 else ()
        fixed = {
            each
            for visit in self.chart.visits[:4]
            for formula in visit.formulas.values()
            if (each := formula.as_int)
        }
        return (
            8 * sum(each in (0, 1) for each in point)
            + 4 * (len(point) - len(set(point)))
            + 4 * sum(each == earlier for each, earlier in zip(point, first, strict=False))
            + 2 * sum(each in fixed or each < 5 for each in point)
            + sum(each % 2 == 0 for each in point)
        )

    def _stop_growth(self) -> None:
        if found := growth(self.space, self.chart, self.session.graphs, self.session.limits):
            raise Ended("unbounded", found.reason, growth=found)

    def _tests(self) -> list[Point]:
        """Requests that would show a formula to be wrong."""
        space, inside, edges = self.space, list[Point](), list[Point]()
        for route in (*self.chart.routes, *self.refusals):
            inside += self._inside(route)
            edges += space.edges(route.region.mask)
        wanted = dict.fromkeys([*sorted(inside, key=self._oddity), *edges])
        return [each for each in wanted if each not in self._watched and each not in self.shared.refused]

    def _inside(self, route: Route) -> Iterator[Point]:
        space, mask = self.space, route.region.mask
        yield from itertools.islice(space.scattered(mask), _INSIDE)
        for each in route.terms.coincidences():
            yield from itertools.islice(space.scattered(mask & space.mask(space.simple(each))), 1)

    def break_off(self) -> None:
        """It ends early. What a few samples suggest, and no further request has tested, is then left open."""
        self.survey()
        tested = [each for each in self.chart.routes if self.tried.issuperset(self._inside(each))]
        guessed = union(each.region.mask for each in self.chart.routes) & ~union(
            each.region.mask for each in tested
        )
        self.chart.routes = tested
        self._leave_open(guessed)

    def _look_between(self) -> bool:
        """Ask the solver about the requests that are not on the grid. Whether it found one to try."""
        if self.space.is_whole:
            return False
        self.shared.activity = "asking the solver for a request that no graph accepts"
        solver, space = Solver(), self.space
        refused = [space.outside(each.region) for each in self.refusals]
        tried = [] if self.drift else space.points(self.chart.gap & space.mask_of(self.tried))
        if len(tried) > _MOST_CALLS:
            return False
        others = [*refused, *map(space.other_than, tried)]
        try:
            found = next(
                filter(None, (space.find([*each.conditions, *others], solver) for each in self.chart.gaps)),
                None,
            )
        except Undecided:
            return False
        self.is_closed = found is None
        if found is None or found in self._watched:
            return False
        self._make("watch", [found])
        return True

    def _repeat(self) -> None:
        earlier = [each.point for each in self.samples]
        self._make("watch", list(dict.fromkeys([*self._calls_in_range(), *earlier[:_REPEATED]])))

    def _sweep(self) -> None:
        """Every value of each parameter at least once, for what a lookup or a library does with one of them."""
        self.shared.activity = "trying each value of each parameter"
        holding: dict[tuple[int, int], list[Point]] = defaultdict(list)
        for point in self.space.scattered(self.space.everywhere.mask & ~self.refused):
            for each in enumerate(point):
                holding[each].append(point)
        cheap = [
            min(each[:_CHOICES], key=lambda one: (1 in one, math.prod(one))) for each in holding.values()
        ]
        self._make("watch", list(_with_new_values(cheap, self._watched)), self.shared.patience)

    def _explain(self) -> None:
        """Make the requests that could show what is unexplained to follow one parameter."""
        self.shared.activity = "finding out what a test or a size depends on"
        deadline = time.monotonic() + self.shared.patience
        while time.monotonic() < deadline:
            self.survey()
            if self.drift.tests or any(each.parameter is None for each in self.chart.unexplained):
                return
            wanted = dict.fromkeys(point for each in self.chart.unexplained for point in each.wanted)
            if not (points := [each for each in wanted if each not in self._watched]):
                return
            self._make("watch", points, deadline - time.monotonic())

    def _try_the_rest(self) -> None:
        """Every request if there is time for that, and otherwise some at random."""
        # Without a proof, this is the only way to one.
        patience = self.shared.patience * (0.5 if self.is_closed and not self.unsettled else 2)
        began, before = time.monotonic(), len(self.tried)
        points, count = self._untried(), 64
        while self.shared.tries_all and (batch := list(itertools.islice(points, count))):
            self.shared.activity = f"{len(self.tried):,} of {self.space.total:,} requests tried"
            self._make("try", batch, patience * _RANDOM_SHARE)
            spent, count = time.monotonic() - began, min(2 * count, _MOST_AT_ONCE)
            done = len(self.tried) - before
            if (
                spent > patience * _RANDOM_SHARE
                and spent * (self.space.total - len(self.tried)) > patience * done
            ):
                return
            points = itertools.chain((each for each in batch if not self._was_tried(each)), points)

    def _was_tried(self, point: Point) -> bool:
        return point in self.served or point in self.shared.refused

    def _untried(self) -> Iterator[Point]:
        generator = random.Random(0)
        if self.space.total > _LISTED:
            return iter(lambda: tuple(map(generator.choice, self.space.values)), ())
        points = [each for each in itertools.product(*self.space.values) if not self._was_tried(each)]
        generator.shuffle(points)
        return iter(points)

    def _make(self, mode: str, points: Sequence[Point], seconds: float = math.inf) -> None:
        began = time.monotonic()
        while points and time.monotonic() - began < seconds:
            samples = self.session.make(mode, points[:_MOST_AT_ONCE])
            points = points[len(samples) :]
            for each in samples:
                self._note(each, mode == "watch")

    def _note(self, sample: Sample, is_watched: bool) -> None:
        point = sample.point
        if is_watched:
            self.space.admit(point)
            self._watched.add(point)
        if sample.outcome == "served":
            self.served.add(point)
            self.eager_stances.update(sample.eager_stances)
            self.samples += [sample] * is_watched
        elif sample.outcome == "refused":
            self.shared.refused[point] = sample
        elif sample.outcome == "failed":
            reason = f"the request {self.named(point)} raises only when compiled: {sample.error}"
            raise Ended("unknown", reason, sample)
        elif self.shared.only_check:
            self.missed.append(point)
            if len(self.missed) == 1:
                raise Ended("recompiles", f"no graph accepts the request {self.named(point)}", sample)
        else:
            self._compile(point)

    def _compile(self, point: Point) -> None:
        most = max(Counter(each.site for each in self.session.graphs.values()).values(), default=0)
        if len(self.calls) >= _MOST_CALLS or most >= max(_MOST_GRAPHS, self.session.limits.highest):
            raise Ended("unknown", f"after {len(self.calls)} calls, new requests still need new graphs")
        if self.calls.count(point) > 1:
            self._stop_growth()
        if self.calls.count(point) > self.session.limits.highest:
            raise Ended("unknown", f"the request {self.named(point)} compiles each time that it is made")
        self.warm(point)
        raise Compiled

    def named(self, point: Point) -> str:
        return ", ".join(f"{name}={value}" for name, value in zip(self.space.names, point, strict=True))


def _with_new_values(points: list[Point], known: set[Point] | None = None) -> Iterator[Point]:
    """Those in which some parameter has a value that it has in no earlier one."""
    seen = {each for point in known or () for each in enumerate(point)}
    for point in points:
        if not seen.issuperset(enumerate(point)):
            seen.update(enumerate(point))
            yield point
