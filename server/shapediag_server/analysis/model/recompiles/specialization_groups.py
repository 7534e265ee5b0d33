"""Specializations grouped by the line that makes them, with the recompiles that followed."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import compiles
from shapediag_server.analysis.model.constructs import construct_of
from shapediag_server.analysis.model.recompiles import graph_break_outputs
from shapediag_server.analysis.model.recompiles.guard_failures import Miss, is_specialization, misses
from shapediag_server.analysis.model.recompiles.size_breaks import is_result_of_break
from shapediag_server.analysis.model.recompiles.string_keys import specialization_behind
from shapediag_server.analysis.model.specializations import Specialization, specializations


@dataclass(eq=False)
class SpecializationGroup:
    """The specializations that one line makes, in every compile of one function."""

    specializations: list[Specialization] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    # The sources that were seen with another value, and all their values.
    varied: dict[str, set[object]] = field(default_factory=dict)
    # The string that it formats is a key, on which graphs guard too.
    is_key: bool = False


def specialization_groups(trace: Trace) -> list[SpecializationGroup]:
    groups: dict[object, SpecializationGroup] = defaultdict(SpecializationGroup)
    by_source: dict[tuple[int, str], SpecializationGroup] = {}
    for compiled in (each for each in compiles(trace) if each.made_graph and each.owns_env):
        for specialization in specializations(compiled.env):
            own = specialization.env.symbol(specialization.symbol).source
            if is_result_of_break(compiled, own) or (
                graph_break_outputs.read_at(compiled, own)
                and graph_break_outputs.is_incidental(trace, specialization.root)
            ):
                continue
            line = places.line_key(specialization.place)
            # Inside torch's own modules every specialization has the same line, so tell them apart by size.
            within = (
                ""
                if places.innermost(trace, specialization.event.stack)
                else specialization.env.symbol(specialization.root_symbol).source
            )
            group = groups[compiled.code, line, construct_of(trace, specialization.root).mechanism, within]
            group.specializations.append(specialization)
            for source in specialization.env.sources(specialization.symbol):
                by_source[compiled.id, source] = group
                if len(values := trace.view(_values_seen).get((compiled.code, source), set())) > 1:
                    group.varied[source] = values
    for miss in misses(trace).values():
        failed = (
            by_source.get((miss.cached.id, each.source)) for each in miss.roots if is_specialization(each)
        )
        texts = [*(each.text for each in miss.roots), *(each.text for each in miss.checks)]
        behind = filter(None, (specialization_behind(miss, each) for each in texts))
        keyed = [by_source.get((miss.cached.id, each.env.symbol(each.symbol).source)) for each in behind]
        for group in dict.fromkeys(filter(None, (*failed, *keyed))):
            group.misses.append(miss)
            group.is_key |= group in keyed
    return list(groups.values())


def _values_seen(trace: Trace) -> dict[tuple[object, str], set[object]]:
    """Each value that a source had, in any recorded call of each function."""
    seen: dict[tuple[object, str], set[object]] = defaultdict(set)
    for each in compiles(trace):
        miss = misses(trace).get(each.id)
        for source, value in {**(miss.values if miss else {}), **each.recorded_values}.items():
            seen[each.code, source].add(value)
    return seen
