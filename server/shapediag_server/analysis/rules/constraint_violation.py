"""constraint_violation: a guard contradicts a declared dynamic dimension."""

from __future__ import annotations

import re

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis import names, origins, places
from shapediag_server.analysis.drafts import Draft, asked_by_name, birth_step
from shapediag_server.analysis.environment import Environment, bound, range_text
from shapediag_server.analysis.failures import Failure
from shapediag_server.analysis.graphs import graph
from shapediag_server.analysis.pins import pin_of
from shapediag_server.analysis.rules.pin_advice import advise
from shapediag_server.symbolic import holds

_HINT_RANGE = re.compile(
    r"range of \[(\d{1,18}), (\w{1,18})\], conflicting with the inferred min/max range of \[(\w{1,18}), (\w{1,18})\]"
)
_TRIED = 600
_MAX_WORK = 400_000
_ACCEPTS_ANY = ("maybe_mark_dynamic", "Dim.AUTO")


def explain(failure: Failure) -> Draft | None:
    said = failure.match is not None and failure.match.kind == "constraint_violation"
    if not said and all("ConstraintViolation" not in each.type for each in failure.chain):
        return None
    env = failure.env
    draft = failure.draft("constraint_violation")
    declared = _complained_of(failure)
    rules = (_pinned, _tied, _narrowed)
    for symbol in declared:
        if any(rule(draft, failure, symbol) for rule in rules):
            draft.step(*birth_step(env, symbol))
            own = env.resolve(Expr.symbol(symbol))
            unrelated = [name for name in declared if _independent(env.resolve(Expr.symbol(name)), own)]
            if others := [env.name(name) for name in unrelated]:
                draft.note(f"torch's error also names {names.listed(others)}")
            return draft
    _example_outside(draft, failure, declared)
    return draft


def _independent(first: Expr, second: Expr) -> bool:
    return first is not second and first.symbols.isdisjoint(second.symbols)


def _complained_of(failure: Failure) -> list[str]:
    """The declared symbols that the message names, in its order."""
    env = failure.env
    message = (
        env.spell(failure.root.message.partition("Suggested fixes")[0])
        .replace("inputs['", "")
        .replace("']", "")
    )
    positions = {}
    for symbol in env.births:
        if asked_by_name(env, symbol):
            spellings = [env.name(symbol), *filter(None, [env.symbol(symbol).declaration.name])]
            found = [re.search(rf"(?<![\w.]){re.escape(text)}(?!\w)", message) for text in spellings]
            if starts := [match.start() for match in found if match]:
                positions[symbol] = min(starts)
    strict = [name for name in env.births if asked_by_name(env, name) and _how(env, name) not in _ACCEPTS_ANY]
    if stated := _HINT_RANGE.search(failure.root.message):
        # This message numbers the inputs, so go by the range that it says was inferred.
        inferred = tuple(int(limit) if limit.isdigit() else None for limit in stated.groups()[2:])
        strict = [
            name for name in env.births if asked_by_name(env, name) and _inferred_range(env, name) == inferred
        ]
    return sorted(positions, key=positions.__getitem__) or (
        strict if stated or "specialized" in message else []
    )


def _inferred_range(env: Environment, symbol: str) -> tuple[int | None, int | None]:
    """Its range by the end of tracing, before export narrows it to the declared one."""
    changes = env.ranges.get(symbol, ())
    return env.bounds(symbol, next((each for each in changes if not env.trace.event(each).cause), None))


def _how(env: Environment, symbol: str) -> str:
    return env.symbol(symbol).declaration.how


def _relaxed(env: Environment, symbol: str) -> str:
    dimension = names.dimension_of(env.symbol(symbol).source)
    if _how(env, symbol).startswith("Dim") or dimension is None:
        return "Dim.AUTO"
    return f"torch._dynamo.maybe_mark_dynamic({env.spell(dimension[0])}, {dimension[1]})"


def _pinned(draft: Draft, failure: Failure, symbol: str) -> bool:
    env = failure.env
    pin = pin_of(env, symbol)
    if pin is None:
        return False
    name = env.name(symbol)
    advise(draft, pin, f"{name} is declared dynamic, but the code pins it to {pin.value}")
    draft.help(f"or, if {pin.value} is the only size that you need, declare it with {_relaxed(env, symbol)}")
    return True


def _tied(draft: Draft, failure: Failure, symbol: str) -> bool:
    """Two dimensions that were declared independent, and that the code makes depend on each other."""
    env, trace = failure.env, failure.trace
    if "must always be" not in failure.root.message and "inferred to be equal" not in failure.root.message:
        return False
    own = env.resolve(Expr.symbol(symbol)).symbols
    related = [name for name in env.births if not own.isdisjoint(env.resolve(Expr.symbol(name)).symbols)]
    links = sorted({env.root(each) for name in related for each in env.replacement_chain(Expr.symbol(name))})
    links = [each for each in links if trace.event(each).HasField("guard") and trace.event(each).stack]
    if not links:
        return False
    last = trace.event(links[-1])
    relation = env.text(env.condition(links[-1]))
    draft.retitle(f"the code needs {relation}, but they are declared independent", "equality")
    for event_id in links[:-1]:
        event = trace.event(event_id)
        note = f"{origins.asker(trace, event)} forces {env.text(env.condition(event_id))}"
        draft.step(places.event_place(trace, event), note)
    draft.cause(
        places.event_place(trace, last),
        f"{origins.asker(trace, last)} forces {relation}",
        last.stack,
        *failure.stacks,
    )
    draft.born(env, [name for name in related if asked_by_name(env, name) and name != symbol])
    for name in related:
        target = env.resolve(Expr.symbol(name))
        if env.symbol(name).declaration.name and target.atom != name and target.symbols:
            dims = {
                each: Expr.symbol(env.symbol(each).declaration.name or env.name(each))
                for each in target.symbols
            }
            derived = f"{env.symbol(name).declaration.name} = {env.text(target.substitute(dims))}"
            draft.help(f"declare one in terms of the other: {derived}")
    draft.help(f"or let torch find the relation, with {_relaxed(env, symbol)}")
    return True


def _narrowed(draft: Draft, failure: Failure, symbol: str) -> bool:
    env, trace = failure.env, failure.trace
    fact, name = env.symbol(symbol), env.name(symbol)
    lower = max(bound(trace, fact.declaration.lower) or 2, 2)
    upper = bound(trace, fact.declaration.upper)
    if not fact.declaration.upper and (stated := _HINT_RANGE.search(failure.root.message)):
        lower, upper = max(int(stated[1]), 2), int(stated[2]) if stated[2].isdigit() else None
    guards = {
        each: expr
        for each in env.guards
        if not trace.event(each).guard.runtime_assert
        and (expr := env.resolve(env.condition(each))).symbols == {symbol}
    }
    if not guards:
        return False
    tried = _values_to_try(lower, upper, list(guards.values()), env.bounds(symbol))
    rejected = {
        each: [value for value in tried if holds(expr, {symbol: value}) is False]
        for each, expr in guards.items()
    }
    culprit = next((each for each in guards if rejected[each]), 0) or _named_by_torch(failure, list(guards))
    event, text = trace.event(culprit), env.text(guards[culprit])
    asker, declared = origins.asker(trace, event), range_text(name, lower, upper)
    draft.cause(places.event_place(trace, event), f"{asker} needs {text}", event.stack, *failure.stacks)
    if not rejected[culprit]:
        draft.retitle(f"torch cannot prove {text} for every {declared}", "unproved")
        draft.note(
            f"it holds for all {len(tried)} declared sizes that were tried, so this is a limit of torch's reasoning"
        )
        draft.help(f"declare the dimension with {_relaxed(env, symbol)}, which keeps such guards as checks")
        return True
    draft.retitle(f"{declared} is declared, but the code needs {text}", "guard")
    draft.note(f"{name} == {rejected[culprit][0]}, for one, is declared and does not satisfy it")
    refused = {value for values in rejected.values() for value in values}
    draft.help(
        _declaration_for(env, symbol, [value for value in tried if value not in refused], tried, upper),
        "or make this line work for every size, by padding or by removing the branch",
        f"or accept whatever torch finds, with {_relaxed(env, symbol)}",
    )
    return True


def _values_to_try(
    lower: int, upper: int | None, guards: list[Expr], final: tuple[int | None, int | None]
) -> list[int]:
    """The start of the declared range, and a stretch around each end of the range that torch found."""
    count = max(min(_TRIED, _MAX_WORK // sum(min(guard.size, 5000) for guard in guards)), 16)
    values = set(range(lower, lower + count))
    for edge in (*final, upper):
        values |= set(range(edge - 40, edge + 41)) if edge is not None else set()
    return sorted(value for value in values if lower <= value and (upper is None or value <= upper))


def _named_by_torch(failure: Failure, candidates: list[int]) -> int:
    for guard in graph(failure.trace, failure.event.compile).guard_set.guards:
        if guard.kind == "condition" and guard.text in failure.root.message and guard.events[0] in candidates:
            return guard.events[0]
    return candidates[0]


def _declaration_for(
    env: Environment, symbol: str, accepted: list[int], tried: list[int], upper: int | None
) -> str:
    """The declaration that holds, if the accepted sizes are evenly spaced."""
    if len(accepted) < 2:
        return ""
    first, last, step = accepted[0], accepted[-1], accepted[1] - accepted[0]
    if accepted != [value for value in tried if first <= value <= last and (value - first) % step == 0]:
        return ""
    open_ended = upper is None and env.bounds(symbol)[1] is None and tried[-1] - last < step
    fact = env.symbol(symbol)
    limits = f"min={first // step}" + ("" if open_ended else f", max={last // step}")
    dimension = names.dimension_of(fact.source)
    if fact.declaration.how == "mark_dynamic" and dimension:
        marked = f"torch._dynamo.mark_dynamic({env.spell(dimension[0])}, {dimension[1]}, {limits})"
        return f"declare what holds: {marked}" if step == 1 and not open_ended else ""
    label = fact.declaration.name if fact.declaration.name.isidentifier() else "size"
    if step == 1:
        return f"declare what holds: Dim({label!r}, {limits})"
    offset = f" + {first % step}" if first % step else ""
    return f"declare what holds: {step} * Dim({label + '_' + str(step)!r}, {limits}){offset}"


def _example_outside(draft: Draft, failure: Failure, declared: list[str]) -> None:
    """No guard is to blame: the example inputs themselves break the declaration."""
    env, trace = failure.env, failure.trace
    draft.retitle("the example inputs contradict their declaration", "example")
    complaint = next(
        (line.strip(" -") for line in failure.root.message.splitlines()[1:2] if line.startswith("  -")), ""
    )
    constants = [
        event.constant
        for _, event in env.events("constant")
        if event.constant.declaration.how.startswith(("Dim", "mark"))
    ]
    named = [
        each
        for each in constants
        if env.spell(each.source).rpartition(".")[2] in env.spell(failure.root.message)
    ]
    for constant in (named or constants)[:1] if "specialized" in failure.root.message else ():
        name = env.spell(constant.source)
        draft.retitle(f"{name} is declared dynamic, but its example is {constant.value}", "zero_one")
        draft.cause(
            failure.call, f"{name} is {constant.value} here, and torch treats sizes 0 and 1 as constants"
        )
        draft.step(places.innermost(trace, constant.declaration.stack), f"declares {name} dynamic")
        draft.help("trace with an example of 2 or more in that dimension")
        return
    outside = [name for name in env.births if asked_by_name(env, name) and not _within(env, name)]
    if outside and (declared_at := places.innermost(trace, env.symbol(outside[0]).declaration.stack)):
        name, declaration = env.name(outside[0]), env.symbol(outside[0]).declaration
        limits = range_text(name, bound(trace, declaration.lower), bound(trace, declaration.upper))
        draft.cause(declared_at, f"declares {limits}")
        draft.step(failure.call, f"here {name} is {env.hints[outside[0]]}")
        draft.help("widen the declared range, or pass inputs within it")
    elif outside or declared or "not in range" in failure.root.message or "equal to" in failure.root.message:
        draft.cause(failure.call, env.spell(complaint or failure.headline))
        draft.born(env, outside or declared)
        draft.help(
            "pass example inputs that satisfy the declaration, or change the declaration to cover them"
        )
    else:
        draft.retitle("a declared dynamic dimension does not hold", "unrecorded")
        draft.step(failure.call, env.spell(complaint or failure.headline))
        draft.note("no recorded guard explains it, so the cause is unknown")


def _within(env: Environment, symbol: str) -> bool:
    declaration, hint = env.symbol(symbol).declaration, env.hints.get(symbol)
    lower, upper = bound(env.trace, declaration.lower), bound(env.trace, declaration.upper)
    return hint is None or ((lower is None or hint >= lower) and (upper is None or hint <= upper))
