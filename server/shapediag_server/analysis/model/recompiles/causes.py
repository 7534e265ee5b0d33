"""Recompiles, grouped by root cause."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.errors.failures import fatal_failure
from shapediag_server.analysis.model.recompiles import graph_break_outputs
from shapediag_server.analysis.model.recompiles.breaks import outer_calls
from shapediag_server.analysis.model.recompiles.graph_break_outputs import BreakOutput
from shapediag_server.analysis.model.recompiles.guard_failures import (
    Check,
    Miss,
    is_specialization,
    misses,
    write_behind,
)
from shapediag_server.analysis.model.recompiles.size_breaks import is_result_of_break
from shapediag_server.analysis.model.recompiles.string_keys import specialization_behind
from shapediag_server.torchtext import reasons, sources

_BY_ORIGIN = {"user": "branch", "operator": "operator", "backend": "backend"}
# A mechanism, and what tells this cause from others of the same mechanism.
_Cause = tuple[str, object]
# The same, and the code that recompiles.
_Key = tuple[str, object, object]
HELD = "held_value"
# A change in the user's inputs brings these about anew in each piece of a function that breaks its graph.
_OF_INPUTS = ("automatic_dynamic", "static_size", "zero_one")


@dataclass(frozen=True)
class Case:
    """What one call failed for one cause."""

    miss: Miss
    conditions: list[Condition] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


@dataclass(frozen=True)
class Recompiles:
    mechanism: str
    # What tells it from other causes of this mechanism, where their lines do not: a dimension, or a value.
    subject: str
    cases: list[Case]
    # The first case of each cause of the same mechanism that only ever failed together with this one.
    companions: list[Case] = field(default_factory=list)

    @cached_property
    def compiles(self) -> set[int]:
        return {case.miss.new.id for case in self.cases}


def recompiles(trace: Trace) -> list[Recompiles]:
    # The guard that sent a call into a compile that failed is part of that failure.
    fatal = fatal_failure(trace)
    failed_compile = fatal.event.compile if fatal and not fatal.refused_compile else 0
    groups: dict[_Key, list[Case]] = defaultdict(list)
    # By the user's call: what its compiles have been put down to so far.
    in_call: dict[int, dict[_Key, Case]] = defaultdict(dict)
    for miss in misses(trace).values():
        earlier = in_call[trace.view(outer_calls)[miss.new.id]]
        for (mechanism, detail), case in _causes(miss).items() if miss.new.id != failed_compile else ():
            key: _Key = mechanism, detail, None if mechanism == HELD else miss.new.code
            key = next((each for each, before in earlier.items() if _follows(case, key, before, each)), key)
            groups[key].append(case)
            earlier.setdefault(key, case)
    found: list[Recompiles] = []
    by_compile: dict[int, list[Recompiles]] = defaultdict(list)
    for (mechanism, detail, _), cases in sorted(groups.items(), key=lambda group: -len(group[1])):
        group = Recompiles(mechanism, "" if isinstance(detail, tuple) else str(detail), cases)
        near = by_compile[cases[0].miss.new.id]
        wider = (each for each in near if each.mechanism == mechanism and group.compiles <= each.compiles)
        if mechanism != HELD and (covering := next(wider, None)) is not None:
            covering.companions.append(cases[0])
        else:
            found.append(group)
            for each in group.compiles:
                by_compile[each].append(group)
    return found


def _follows(case: Case, key: _Key, before: Case, earlier: _Key) -> bool:
    """Whether it is what an earlier piece of the same call recompiled for."""
    if key[0] not in _OF_INPUTS or key[2] == earlier[2]:
        return False
    if earlier[0] != HELD:
        return key[0] == earlier[0]
    made = [graph_break_outputs.made_at(case.miss.new, each.subject) for each in case.conditions]
    is_result = all(each and places.line_key(each.place) == earlier[1] for each in made)
    return bool(made) and (is_result or _values(case) <= _values(before))


def _values(case: Case) -> set[object]:
    return {case.miss.values.get(each.subject) for each in case.conditions}


def held_in(case: Case) -> BreakOutput | None:
    subjects = [*(each for condition in case.conditions for each in sorted(condition.expr.symbols))]
    found = (
        graph_break_outputs.read_at(case.miss.new, each)
        for each in (*subjects, *(each.text for each in case.checks))
    )
    return next(filter(None, found), None)


def _causes(miss: Miss) -> dict[_Cause, Case]:
    cases: dict[_Cause, Case] = defaultdict(lambda: Case(miss))
    for condition in miss.roots:
        if is_result_of_break(miss.new, condition.subject) or specialization_behind(miss, condition.text):
            continue
        if (read := held_in(Case(miss, [condition]))) and graph_break_outputs.is_incidental(
            miss.new.trace, condition.event
        ):
            cases[HELD, places.line_key(read.place)].conditions.append(condition)
        elif not is_specialization(condition):
            cases[_of_condition(miss, condition)].conditions.append(condition)
    for check in miss.checks:
        if is_result_of_break(miss.new, check.text) or specialization_behind(miss, check.text):
            continue
        compared = reasons.comparison_in(check.text)
        read = graph_break_outputs.read_at(miss.new, check.text) if compared and compared.is_number else None
        cases[(HELD, places.line_key(read.place)) if read else _of_check(miss, check)].checks.append(check)
    if not miss.new.made_graph and len(cases) + any(map(is_specialization, miss.roots)) > 1:
        # Nothing was compiled, so whether torch would have made this size dynamic is not known.
        cases.pop(("static_size", ""), None)
    return cases


def _of_condition(miss: Miss, condition: Condition) -> _Cause:
    origin, source = condition.origin, condition.subject
    if origin == "zero_one" or (origin == "static" and source in miss.new.zero_or_one):
        # Sizes that are 1 together, such as the batch of every input, are one cause.
        dimension = sources.dimension_of(source)
        return "zero_one", dimension[1] if dimension else source
    if origin == "static":
        return "automatic_dynamic" if _became_symbolic(miss, source) else "static_size", ""
    if origin in ("duck_sizing", "layout"):
        return "duck_sizing" if origin == "duck_sizing" else "strides", ""
    return _BY_ORIGIN.get(origin, "other_size_guard"), places.line_key(condition.place)


def _of_check(miss: Miss, check: Check) -> _Cause:
    if (compared := reasons.comparison_in(check.text)) and compared.is_number:
        if _became_symbolic(miss, compared.source):
            return "automatic_dynamic", ""
        if not compared.is_float:
            held = "." in compared.source or sources.is_global(compared.source)
            subject = reasons.without_numbers(sources.spell(compared.source))
            return "int_attribute" if held else "int_argument", subject
    written = miss.cached.trace.event(write_behind(miss, check)).write.source
    return "other_guard", reasons.subject_of(written or check.text)


def only_turned_dynamic(case: Case) -> bool:
    causes = [
        *(_of_condition(case.miss, each) for each in case.conditions),
        *(_of_check(case.miss, each) for each in case.checks),
    ]
    return all(mechanism == "automatic_dynamic" for mechanism, _ in causes)


def _became_symbolic(miss: Miss, source: str) -> bool:
    spelled = sources.spell(source)
    return any(sources.spell(each) == spelled for each in miss.new.symbol_of)
