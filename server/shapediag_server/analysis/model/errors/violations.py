"""The declared sizes that a constraint violation is about."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.torchtext import errors, sources

_ACCEPTS_ANY = ("maybe_mark_dynamic", "Dim.AUTO")


@dataclass(frozen=True)
class Violation:
    symbol: str
    # It was declared independent, and depends on another size.
    related: bool
    # The guards that torch could not prove for it.
    unproved: tuple[int, ...]
    lower: int | None
    upper: int | None
    # It was read from the error's message, because the trace does not hold torch's own list.
    guessed: bool


def is_violation(failure: Failure) -> bool:
    is_typed = any("ConstraintViolation" in each.type for each in failure.chain)
    return is_typed or failure.says("constraint_violation") or bool(failure.event.error.violations)


def violations(failure: Failure) -> list[Violation]:
    """One for each symbol, in torch's order."""
    env, rows = failure.env, failure.event.error.violations
    symbol_of = {source: name for name in env.births for source in env.sources(name)}
    # A size that is declared in terms of another has no range of its own to violate.
    for row in (each for each in rows if each.guard and each.source in symbol_of):
        derived = env.resolve(Expr.symbol(symbol_of[row.source]))
        if derived.args and len(derived.symbols) == 1:
            (symbol_of[row.source],) = derived.symbols
    found = []
    for symbol in dict.fromkeys(symbol_of[row.source] for row in rows if row.source in symbol_of):
        own = [row for row in rows if symbol_of.get(row.source) == symbol]
        limits = _declared_range(env, symbol, " ".join(row.text for row in own))
        related = any(row.kind == "equality" for row in own)
        found.append(Violation(symbol, related, tuple(row.guard for row in own if row.guard), *limits, False))
    return found if any(row.source for row in rows) else _from_message(failure)


def constant_violation(failure: Failure) -> int:
    """The ConstantSize event of a declared size that torch complains of, whose example was 0 or 1."""
    env, message = failure.env, failure.root.message
    declared = {
        event.constant.source: event_id
        for event_id, event in env.events("constant")
        if event.constant.declaration.how.startswith(("Dim", "mark"))
    }
    named = [row.source for row in failure.event.error.violations if row.source in declared]
    if not named and errors.says_specialized(message):
        named = [
            each for each in declared if env.spell(each).rpartition(".")[2] in env.spell(message)
        ] or list(declared)
    return declared[named[0]] if named else 0


def _declared_range(env: ShapeEnv, symbol: str, text: str) -> tuple[int | None, int | None]:
    conflict = errors.range_conflict(text)
    return conflict.declared if conflict and env.declared(symbol) == (None, None) else env.declared(symbol)


def _from_message(failure: Failure) -> list[Violation]:
    env, message = failure.env, failure.root.message
    guards = compile_of(failure.trace, failure.event.compile).guard_set.guards
    unproved = tuple(
        event for each in guards if each.kind == "condition" and each.text in message for event in each.events
    )
    return [
        Violation(
            symbol, errors.says_related(message), unproved, *_declared_range(env, symbol, message), True
        )
        for symbol in _named(env, message)
    ]


def _named(env: ShapeEnv, message: str) -> list[str]:
    text, declared = env.spell(errors.violations_text(message)), list(filter(env.asked_by_name, env.births))
    positions = {}
    for symbol in declared:
        fact = env.symbol(symbol)
        found = [
            sources.mentions(text, name) for name in (env.spell(fact.source), fact.declaration.name) if name
        ]
        if starts := [start for start in found if start is not None]:
            positions[symbol] = min(starts)
    if positions:
        return sorted(positions, key=positions.__getitem__)
    if conflict := errors.range_conflict(message):
        # This message numbers the inputs, so go by the range that it says was inferred.
        return [name for name in declared if _traced_range(env, name) == conflict.inferred]
    strict = [name for name in declared if env.symbol(name).declaration.how not in _ACCEPTS_ANY]
    return strict if errors.says_specialized(message) else []


def _traced_range(env: ShapeEnv, symbol: str) -> tuple[int | None, int | None]:
    """Its range by the end of tracing, before export narrows it to the declared one."""
    changes = env.ranges.get(symbol, ())
    return env.bounds(symbol, next((each for each in changes if not env.trace.event(each).cause), None))
