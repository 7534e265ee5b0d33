"""Whether a function's graphs will grow with the range, told from the first few."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.recompiles.guard_failures import misses
from shapediag_server.analysis.queries.sizes.functions import origin
from shapediag_server.cover import columns
from shapediag_server.cover.graphs import Graph
from shapediag_server.cover.limits import Limits
from shapediag_server.cover.routes import PathMap, Visit, union
from shapediag_server.cover.space import Space
from shapediag_server.symbolic import show

# So many graphs that each specialization the same thing on the same line are no coincidence.
_ENOUGH = 3


class Growth(NamedTuple):
    reason: str
    place: Place | None


def specialized(condition: Condition) -> Expr | None:
    """What it holds to one value, unless that is torch's rule on 0 and 1 or a matter of layout."""
    if condition.expr.op != "Eq" or origin(condition) in ("zero_one", "layout"):
        return None
    varying = [each for each in condition.expr.args if each.symbols]
    return varying[0] if len(varying) == 1 else None


def growth(space: Space, chart: PathMap, graphs: Mapping[str, Graph], limits: Limits) -> Growth | None:
    counts = Counter(each.site for each in graphs.values())
    allowed = {site: limits.allowed(site, count) for site, count in counts.items()}
    return next(_of_sizes(space, chart, graphs, allowed), None) or next(_of_values(graphs, allowed), None)


def _of_sizes(
    space: Space, chart: PathMap, graphs: Mapping[str, Graph], allowed: Mapping[str, int]
) -> Iterator[Growth]:
    specializations: dict[tuple[str, Expr, object], dict[Expr, Condition]] = defaultdict(dict)
    for graph in graphs.values():
        for each in graph.conditions:
            if term := specialized(each):
                specializations[graph.site, term, places.line_key(each.place)][each.expr] = each
    for (site, term, _), found in specializations.items():
        if len(found) < _ENOUGH:
            continue
        visits = [each for each in chart.visits if each.site == site]
        unserved = {value for each in visits for value in _unserved(space, each, term)}
        needed = len(found) + len(unserved)
        # Who pads to powers of two wants a graph for each.
        values = [*unserved, *(each.as_int for specialization in found for each in specialization.args)]
        doublings = max((each.bit_length() for each in values if isinstance(each, int)), default=0)
        listed = {each.name for each in space.parameters if each.choices}
        read = {name for each in visits for name in term.substitute(each.formulas).symbols}
        # So does who lists the sizes.
        if needed > max(allowed[site], len(found), doublings + 1) and not read <= listed:
            last = list(found.values())[-1]
            how_many = f"{needed:,}" if space.is_whole else f"over {needed:,}"
            yield Growth(
                f"each value of {show(term, last.compile.env.spell)} gets a graph of "
                f"{graphs[last.compile.label].function}, and the range has {how_many}",
                last.place,
            )


def _unserved(space: Space, visit: Visit, term: Expr) -> set[object]:
    points = space.points(visit.region.mask & ~union(visit.accepted.values()))
    named = dict(zip(space.names, zip(*points, strict=True), strict=False))
    return set(columns.values(term.substitute(visit.formulas), named, len(points)) or ())


def _of_values(graphs: Mapping[str, Graph], allowed: Mapping[str, int]) -> Iterator[Growth]:
    """Guards that are not on sizes say nothing of how many values there are, so this waits for the limit."""
    counts = Counter[tuple[str, str]]()
    for graph in graphs.values():
        trace = graph.compile.trace
        for check in miss.checks if (miss := misses(trace).get(graph.compile.id)) else ():
            subject = graph.compile.env.spell(check.text).partition(" == ")[0]
            counts[graph.site, subject] += 1
            if counts[graph.site, subject] >= max(allowed[graph.site], _ENOUGH):
                place = places.innermost(trace, check.stack) or places.call_place(trace, graph.compile.id)
                yield Growth(f"each value of {subject} gets a graph of {graph.function}", place)
