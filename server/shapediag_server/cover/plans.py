"""Shorter plans that are worth a replay."""

from __future__ import annotations

from shapediag_server.cover.exploration import Exploration
from shapediag_server.cover.routes import union
from shapediag_server.cover.space import Point
from shapediag_server.torchtext import settings

Plan = tuple[Point, ...]


def shrunk(explored: Exploration) -> Plan:
    """Without the calls whose graphs serve nothing that the others do not. Only a replay can confirm it."""
    made_by = explored.made_by
    serves = {
        number: union(
            mask
            for visit in explored.chart.visits
            for label, mask in visit.accepted.items()
            if made_by.get(label) == number
        )
        for number in range(1, len(explored.calls) + 1)
    }
    kept = set(serves)
    # The first goes last: without it, another call would have to make the static graphs.
    for number in sorted(serves, key=lambda each: (each == 1, serves[each].bit_count())):
        # A call that made no graph left some state behind, which a later one needed.
        if number in made_by.values() and _is_enough(explored, kept - {number}):
            kept.remove(number)
    order = sorted(kept)
    if order and order[0] != 1 and _starts_static(explored):
        # A call whose graphs serve it alone loses nothing by being the first.
        alone = [each for each in order if serves[each].bit_count() == 1][:1]
        order = list(dict.fromkeys([*(alone or [1]), *order]))
    return tuple(explored.calls[number - 1] for number in order)


def _is_enough(explored: Exploration, calls: set[int]) -> bool:
    graphs = {label for label, number in explored.made_by.items() if number in calls or not number}
    return all(step.accepting & graphs for each in explored.samples for step in each.calls) and all(
        union(each.accepted.values())
        == union(mask for label, mask in each.accepted.items() if label in graphs)
        for each in explored.chart.visits
    )


def _starts_static(explored: Exploration) -> bool:
    """Whether torch makes a size dynamic only once it has seen it change."""
    first = [each.compile for label, each in explored.session.graphs.items() if explored.made_by[label] == 1]
    return any(not each.env.births and each.setting(settings.STATIC_AT_FIRST) != "False" for each in first)
