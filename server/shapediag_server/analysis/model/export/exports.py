"""What an exported program checks of its inputs when it is called.

That is not quite what it was traced for. It checks no lower bound below 3, so sizes 0 and 1 get in.
It does check each guard as tracing first met it, so one of those may refuse them after all.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model.compiles import Compile, Condition, properties
from shapediag_server.analysis.model.shape_envs import ShapeEnv, bound
from shapediag_server.symbolic import show, value_of
from shapediag_server.symbolic.derived import Derived
from shapediag_server.torchtext import sources, sympy_names

RUNTIME_ASSERT = "runtime_assert"
_WHOLE_TEXT = 1_000_000
_LEAST_CHECKED = 3


def input_sizes(compiled: Compile) -> dict[str, Expr]:
    """Each size of each input, and each int input, by its source."""
    return {
        source: compiled.env.resolve(compiled.trace.expr(expression), compiled.end_event)
        for named in compiled.guard_set.inputs
        for source, expression in properties(named)
        if not sources.is_layout(source)
    }


def input_guards(compiled: Compile) -> list[int]:
    """The guards and the runtime asserts that depend on the inputs' sizes alone."""
    env, known = compiled.env, input_sizes(compiled)
    return [
        each
        for each in env.guards
        if each < compiled.end_event and env.trace.event(each).guard.status == pb.Guard.LIVE
        if all(env.symbol(name).source in known for name in env.condition(each).symbols)
    ]


def as_condition(compiled: Compile, guard: int, kind: str = "condition") -> Condition:
    env = compiled.env
    return Condition(
        compiled, show(env.condition(guard), lambda name: env.symbol(name).source, _WHOLE_TEXT), kind, guard
    )


def late_bounds(compiled: Compile) -> Iterator[Condition]:
    """Those of Dim.DYNAMIC(min=, max=), which export applies after it has produced its guards."""
    env = compiled.env
    for event_id, event in env.events("range"):
        fact, source = event.range, env.symbol(event.range.symbol).source
        if compiled.guard_set_event < event_id < compiled.end_event and source:
            if (lower := bound(env.trace, fact.lower)) != bound(env.trace, fact.old_lower):
                yield Condition(compiled, f"{lower} <= {source}", "range", event_id, 0, source)
            if (upper := bound(env.trace, fact.upper)) != bound(env.trace, fact.old_upper):
                yield Condition(compiled, f"{source} <= {upper}", "range", event_id, 0, source)


def without_hidden_dims(compiled: Compile, conditions: list[Condition]) -> list[Condition]:
    """With x = 2*d + 1 declared, and no input of size d, say what is needed of x."""
    for name, derived in _hidden_dims(compiled).items():
        hidden, source = compiled.env.symbol(name).source, derived.size
        conditions = [
            replace(each, text=show(derived.is_whole, limit=_WHOLE_TEXT), kind="condition")
            if each.source == source and hidden in each.expr.symbols
            else replace(each, text=show(derived.eliminated(each.expr, hidden), limit=_WHOLE_TEXT))
            if hidden in each.expr.symbols
            else each
            for each in conditions
        ]
    return conditions


def _hidden_dims(compiled: Compile) -> dict[str, Derived]:
    """For each Dim that is no input's size, the first size that is derived from it."""
    sizes, found = input_sizes(compiled), dict[str, Derived]()
    for source, size in sizes.items():
        if (derived := Derived.of(source, size)) and compiled.env.symbol(
            min(size.symbols)
        ).source not in sizes:
            found.setdefault(min(size.symbols), derived)
    return found


def input_checks(compiled: Compile) -> list[Condition]:
    checks: list[Condition] = []
    first: dict[Expr, str] = {}
    hidden = _hidden_dims(compiled)
    sizes, stated = input_sizes(compiled), _stated_ranges(compiled.env)
    for source, size in sizes.items():
        if not size.symbols or size in first:
            texts = [f"{source} == {first.get(size) or show(size)}"]
        else:
            first[size], (lower, upper) = source, range_of(compiled.env, size, compiled.end_event)
            if size.op != "Symbol" and all(each in stated for each in sizes if sizes[each] is size):
                lowers, uppers = zip(*(stated[each] for each in sizes if sizes[each] is size), strict=True)
                lower, upper = max(lowers), min((each for each in uppers if each is not None), default=None)
            texts = [f"{lower} <= {source}"] if lower is not None and lower >= _LEAST_CHECKED else []
            texts += [] if upper is None else [f"{source} <= {upper}"]
            # It checks that sizes derived from one Dim agree, and not that the Dim is a whole number.
            if (a := hidden.get(min(size.symbols))) and (b := Derived.of(source, size)) and a != b:
                texts.append(f"({b.size} - {b.offset})*{a.scale} == ({a.size} - {a.offset})*{b.scale}")
        checks += [
            Condition(compiled, text, "equality" if " == " in text else "range", 0, 0, source)
            for text in texts
        ]
    lost = lost_guards(compiled)
    return [*checks, *(as_condition(compiled, each) for each in input_guards(compiled) if each not in lost)]


def _stated_ranges(env: ShapeEnv) -> dict[str, tuple[int, int | None]]:
    """By source. A derived Dim is checked against its declaration: 2*d is traced for 4 or more, and lets 2 in."""
    facts = (env.symbol(name) for name in env.births)
    # A saved program has the range, and does not say how it was declared.
    return {
        each.source: (lower, bound(env.trace, each.declaration.upper))
        for each in facts
        if each.declaration.how in ("Dim", "")
        and (lower := bound(env.trace, each.declaration.lower)) is not None
    }


def lost_guards(compiled: Compile) -> set[int]:
    """With deferred asserts: those that torch cannot assert, and bounds that it leaves to a hidden Dim's range."""
    env = compiled.env
    if not env.id or not env.trace.record.environments[env.id - 1].defers_guards:
        return set()
    hidden, guards = _hidden_dims(compiled).keys(), input_guards(compiled)
    asserted = {env.condition(each) for each in guards if env.trace.event(each).guard.runtime_assert}
    return {each for each in guards if has_floats(env, each)} | {
        each
        for each in guards
        if (condition := env.condition(each)) not in asserted
        and (symbols := env.resolve(condition, compiled.end_event).symbols)
        and symbols <= hidden
    }


def has_floats(env: ShapeEnv, guard: int) -> bool:
    return any(each.op in sympy_names.NEVER_ASSERTED for each in env.condition(guard).walk())


def range_of(env: ShapeEnv, size: Expr, before: int) -> tuple[int | None, int | None]:
    """Of a symbol, or of a derived Dim, which rises with its one symbol."""
    if len(size.symbols) != 1:
        return None, None
    (symbol,) = size.symbols
    low, high = (None if end is None else value_of(size, {symbol: end}) for end in env.bounds(symbol, before))
    return (low if isinstance(low, int) else None), (high if isinstance(high, int) else None)
