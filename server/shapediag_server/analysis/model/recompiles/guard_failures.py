"""Why a call could not reuse a graph: every condition that it failed, against the nearest cached graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_server.analysis.model.compiles import (
    FROM_INPUTS,
    Compile,
    Condition,
    compile_of,
    compiles,
    source_values,
)
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.solving import passes
from shapediag_server.torchtext import reasons, sources


class Check(NamedTuple):
    """A failed guard that is not on sizes."""

    text: str
    # The value in the failing call, if it is known.
    now: str
    stack: int
    # For a dict: the keys that this call adds, and those that it leaves out.
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Miss:
    """One cached graph, as one call met it."""

    new: Compile
    cached: Compile
    # The GuardFailure event.
    event: int
    values: dict[str, Number]
    # Every condition on sizes that the call failed.
    failed: list[Condition]
    # The guards that it failed on anything else.
    checks: list[Check]

    @cached_property
    def roots(self) -> list[Condition]:
        """The failures that follow from no other.

        A wrong input size breaks whatever was traced from it. Of the guards that tracing added,
        each was traced on the strength of those before, so only the first counts.
        """
        sizes = [each for each in self.failed if each.origin not in ("layout", "torch")]
        of_inputs = [each for each in sizes if each.origin in FROM_INPUTS or is_specialization(each)]
        if of_inputs:
            return of_inputs
        if sizes:
            return [min(sizes, key=lambda each: each.event)]
        return [] if self.checks else sorted(self.failed, key=lambda each: each.origin != "layout")[:1]


def write_behind(miss: Miss, check: Check) -> int:
    """The Write event by which the cached graph itself changed what a guard reads; else 0."""
    guard = sources.spell(check.text)
    for event_id, event in miss.cached.trace.events("write", compile=miss.cached.id):
        if sources.mentions(guard, sources.spell(event.write.source)) is not None:
            return event_id
    return 0


def is_specialization(condition: Condition) -> bool:
    """Whether it says that an input's symbol was specialized to a constant."""
    symbol = condition.compile.symbol_of.get(condition.source)
    constant = condition.kind in ("size", "replacement") and len(condition.expr.symbols) == 1
    return symbol is not None and constant


def _with_items(values: dict[str, Number]) -> dict[str, Number]:
    return {sources.as_item(name): value for name, value in values.items()} | values


# The values of a call, and whether a condition fails with them.
_Call = tuple[dict[str, Number], Callable[[Expr], bool]]


def _call(values: dict[str, Number]) -> _Call:
    return values, functools.cache(lambda condition: passes(condition, values) is False)


def _miss(new: Compile, event_id: int, known: dict[bytes, _Call]) -> Miss:
    """`known` holds the call as earlier failures gave it, since most give the same."""
    event = new.trace.event(event_id)
    trace, fact = new.trace, event.guard_failure
    cached = compile_of(trace, fact.cached_compile)
    if (given := b"".join(each.SerializeToString() for each in fact.values)) not in known:
        # The new compile saw some values that could not be read without running the user's code.
        known[given] = _call(_with_items({**new.recorded_values, **source_values(trace, fact.values)}))
    values, fails = known[given]
    ranks = {each.name: len(each.value.sizes) for each in fact.values if each.value.is_tensor}
    same_ranks = all(
        ranks.get(each.name, len(each.value.sizes)) == len(each.value.sizes)
        for each in cached.guard_set.inputs
    )
    failed = [each for each in cached.conditions if same_ranks and fails(each.expr)]
    reported = reasons.guard_of(fact.reason)
    stated = {sources.spell(each.text) for each in failed}
    said = sources.spell(reported)
    # torch's reason is one of those failures if it is about the same tensor, size or int.
    subjects = {sources.spell(sources.holder(source)) for each in failed for source in each.expr.symbols}
    covered = any(reasons.is_about(said, name) for name in subjects)
    covered |= bool(failed) and reasons.divided_by_zero(reported)
    checks = {
        sources.spell(each.text): Check(
            each.text, each.now, each.stack, tuple(each.added), tuple(each.removed)
        )
        for each in fact.checks
    }
    if not covered:
        now = str(values.get(reported.partition(" ")[0], ""))
        checks.setdefault(sources.spell(reported), Check(reported, now, event.stack))
    others = [check for text, check in checks.items() if text not in stated]
    return Miss(new, cached, event_id, values, failed, others)


def _distance(miss: Miss, others: list[Miss]) -> tuple[int, int]:
    """A graph whose fixed size a later graph has made dynamic is superseded, and is no near miss."""
    dynamic_since = {
        source for other in others if other.cached.id > miss.cached.id for source in other.cached.symbol_of
    }
    roots = miss.roots
    superseded = any(each.origin == "static" and each.source in dynamic_since for each in roots)
    causes = {(each.origin, each.event if is_specialization(each) else 0) for each in roots}
    return len(causes) + 2 * bool(miss.checks) + superseded, -miss.cached.id


def _nearest(new: Compile) -> Miss | None:
    known: dict[bytes, _Call] = {}
    every = [_miss(new, each, known) for each in new.trace.event_ids("guard_failure", compile=new.id)]
    return min(every, key=lambda miss: _distance(miss, every), default=None)


def _all(trace: Trace) -> dict[int, Miss]:
    """Inside an export, each torch.cond or scan is compiled by itself, which costs the program nothing."""
    return {new.id: miss for new in compiles(trace) if not new.row.parent and (miss := _nearest(new))}


def misses(trace: Trace) -> dict[int, Miss]:
    """By the compile that each led to."""
    return trace.view(_all)


def _failed_against(trace: Trace) -> dict[int, list[int]]:
    index: dict[int, list[int]] = {}
    for _, event in trace.events("guard_failure"):
        index.setdefault(event.guard_failure.cached_compile, []).append(event.compile)
    return index


def misses_of(cached: Compile) -> list[Miss]:
    """The calls for which this was the nearest graph."""
    later = cached.trace.view(_failed_against).get(cached.id, ())
    found = (_nearest(compile_of(cached.trace, compile_id)) for compile_id in later)
    return [miss for miss in found if miss and miss.cached is cached]
