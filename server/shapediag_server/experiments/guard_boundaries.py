"""Sizes on both sides of each recorded condition."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis import Program
from shapediag_server.analysis.model import origins
from shapediag_server.analysis.model.requirements import is_required
from shapediag_server.analysis.model.shape_envs import ShapeEnv, within
from shapediag_server.experiments.templates import Dimension, Template, Variant
from shapediag_server.symbolic.solving import Point, Solver, Undecided, fails, passes, relation

_SECONDS = 3.0
_LARGEST = 1 << 22


class GuardBoundaries:
    def __init__(self, templates: Sequence[Template], known: Sequence[Variant]) -> None:
        self._templates, self._variants = templates, list(known)
        self._solver = Solver(_SECONDS)
        self._done: set[object] = set()
        # How many conditions there was no time for.
        self.skipped = 0

    def of(self, programs: Sequence[Program]) -> list[Variant]:
        """The conditions of the user's own lines come first."""
        envs = [each.env for program in programs for each in program.compiles if each.owns_env]
        asked = [(env, guard) for env in envs for guard in env.guards]
        asked.sort(key=lambda pair: not _is_users(*pair))
        start = len(self._variants)
        for env, guard in asked:
            self._variants += self._around(env, guard)
            if _is_users(env, guard):
                self._variants += self._served(env)
        for env in envs:
            self._variants += self._served(env)
        return self._variants[start:]

    def _around(self, env: ShapeEnv, guard: int) -> Iterator[Variant]:
        condition, is_users = env.condition(guard), _is_users(env, guard)
        for template, places in self._placed(env):
            if not condition.symbols or not condition.symbols <= places.keys():
                continue
            key = (
                template.position,
                condition.substitute({name: Expr.symbol(str(at)) for name, at in places.items()}),
            )
            if key in self._done or (not is_users and self._is_straddled(condition, template, places)):
                continue
            self._done.add(key)
            if self._solver.out_of_time:
                self.skipped += 1
                continue
            required = [
                env.condition(each) for each in env.guards if each != guard and is_required(env, each)
            ]
            required = [each for each in required if each.symbols <= places.keys()]
            near, limits = _point(template, places), _limits(template, places)
            for side in (fails(condition), condition, fails(condition)):
                found = self._closest([*limits, *required, side], near) or self._closest(
                    [*limits, side], near
                )
                near = found or near
                yield from _variants(template, places, near, at_edge=is_users)

    def _served(self, env: ShapeEnv) -> Iterator[Variant]:
        """Other sizes that meet all of a graph's conditions, since few of any others may."""
        for template, places in self._placed(env) if env not in self._done else ():
            near, limits = _point(template, places), _limits(template, places)
            every = [each for each in map(env.condition, env.guards) if each.symbols <= places.keys()]
            for name in places if every else ():
                for side in ("Gt", "Lt"):
                    found = self._closest(
                        [*limits, relation(side, Expr.symbol(name), near[name]), *every], near
                    )
                    yield from _variants(template, places, found or near, at_edge=False)
        self._done.add(env)

    def _closest(self, conditions: list[Expr], near: Point) -> Point | None:
        with contextlib.suppress(Undecided):
            if not self._solver.out_of_time and (found := self._solver.find(conditions, near)):
                return {**found, **(self._solver.closest(conditions, near) or {})}
        return None

    def _placed(self, env: ShapeEnv) -> Iterator[tuple[Template, dict[str, list[Dimension]]]]:
        """The sizes that each symbol stands for: by name, or else, as after a graph break, by value."""
        for template in self._templates:
            places = {}
            for name, hint in env.hints.items():
                named = [
                    template.names[each]
                    for each in map(env.spell, env.sources(name))
                    if each in template.names
                ]
                equal = [
                    each
                    for each in template.groups
                    if any(seen.get(each[0]) == hint for seen in template.seen)
                ]
                if found := named or next(iter(equal), []):
                    places[name] = found
            if places:
                yield template, places

    def _is_straddled(self, condition: Expr, template: Template, places: dict[str, list[Dimension]]) -> bool:
        tried = [dict(each.sizes) for each in self._variants if each.call == template.position]
        points = (
            {name: sizes.get(places[name][0], template.sizes[places[name][0]]) for name in condition.symbols}
            for sizes in tried
        )
        return {True, False} <= {passes(condition, each) for each in points if min(each.values()) > 0}


def _is_users(env: ShapeEnv, guard: int) -> bool:
    return origins.origin_of(env.trace, "condition", guard) == "user"


def _point(template: Template, places: dict[str, list[Dimension]]) -> Point:
    return {name: template.sizes[dimensions[0]] for name, dimensions in places.items()}


def _limits(template: Template, places: dict[str, list[Dimension]]) -> list[Expr]:
    found, first = [], dict[str, str]()
    for name, (dimension, *_) in places.items():
        declared = template.declared.get(dimension)
        upper = declared.max if declared and declared.HasField("max") else _LARGEST
        found += within(name, max(declared.min, 1) if declared else 1, upper)
        if declared and declared.name and (declared.multiple, declared.offset) == (1, 0):
            found.append(Expr("Eq", (Expr.symbol(name), Expr.symbol(first.setdefault(declared.name, name)))))
    return found


def _variants(
    template: Template, places: dict[str, list[Dimension]], point: Point, at_edge: bool
) -> Iterator[Variant]:
    """With the sizes that were always equal kept so, and as the solver gave them."""
    sizes = {each: point[name] for name, dimensions in places.items() for each in dimensions}
    changed = {each: size for each, size in sizes.items() if size != template.sizes[each]}
    together = template.moved(changed)
    yield from filter(None, [template.variant(together, at_edge)])
    if any(together.get(each, size) != size for each, size in sizes.items()):
        apart = template.variant(template.moved(sizes), at_edge, is_declared=not template.site.is_export)
        yield from filter(None, [apart])
