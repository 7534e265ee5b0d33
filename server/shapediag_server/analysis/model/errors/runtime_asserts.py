"""From an assertion that failed in a running graph back to the event that first stated it."""

from __future__ import annotations

from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.shape_envs import ShapeEnv, bound
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.symbolic.proofs import equivalent
from shapediag_server.symbolic.solving import passes, relation
from shapediag_server.torchtext import errors


class RuntimeAssert(NamedTuple):
    env: ShapeEnv
    # A guard, a narrowed range, or a symbol's declaration.
    event: int
    condition: Expr


def asserted_by(failure: Failure) -> Expr | None:
    """The condition of an assertion that failed in a running graph, as its message states it."""
    if failure.in_compile or not (failure.in_graph or failure.says("runtime_assert")):
        return None
    try:
        asserted = parse(errors.asserted_condition(failure.root.message))
    except ParseError:
        return None
    return asserted if asserted.op in CONDITIONS else None


def failed_runtime_assert(failure: Failure) -> RuntimeAssert | None:
    if (asserted := asserted_by(failure)) is None:
        return _false_for_inputs(failure) if failure.in_compile and failure.match is None else None
    for env in failure.environments():
        condition = _in_symbols(env, asserted)
        if event := _first_stated(env, condition):
            return RuntimeAssert(
                env, event, env.condition(event) if env.trace.event(event).HasField("guard") else condition
            )
    return None


def input_values(env: ShapeEnv) -> dict[str, Number]:
    """What each symbol of an input was in the call that was compiled, also one that torch holds no hint for."""
    values = compile_of(env.trace, env.compile).recorded_values
    return {name: values[source] for name in env.births if (source := env.symbol(name).source) in values}


def _false_for_inputs(failure: Failure) -> RuntimeAssert | None:
    """torch believes a check on an unbacked input, and then trips over its own guards."""
    env, values = failure.env, input_values(failure.env)
    false = (each for each in env.asserts_on(values) if passes(env.condition(each), values) is False)
    return next((RuntimeAssert(env, each, env.condition(each)) for each in false), None)


def _in_symbols(env: ShapeEnv, condition: Expr) -> Expr:
    """An exported program states its guards on inputs by name."""
    symbol_of = compile_of(env.trace, env.compile).symbol_of
    by_name = {env.spell(source): Expr.symbol(name) for source, name in symbol_of.items()}
    named = {each: by_name[env.spell(each)] for each in condition.symbols if env.spell(each) in by_name}
    return env.original(condition.substitute(named))


def _first_stated(env: ShapeEnv, condition: Expr) -> int:
    if not condition.symbols or not condition.symbols <= env.births.keys():
        return 0
    for event_id in env.guards_on(condition.symbols):
        if equivalent(env.condition(event_id), condition):
            return event_id
    for event_id in env.guards:
        if equivalent(
            env.resolve(env.condition(event_id), event_id + 1), env.resolve(condition, event_id + 1)
        ):
            return event_id
    for name in condition.symbols if len(condition.symbols) == 1 else ():
        for event_id in (env.births[name], *env.ranges.get(name, ())):
            event = env.trace.event(event_id)
            fact = event.range if event.HasField("range") else event.symbol
            for op, limit in (("Ge", bound(env.trace, fact.lower)), ("Le", bound(env.trace, fact.upper))):
                if limit is not None and equivalent(relation(op, Expr.symbol(name), limit), condition):
                    return env.root(event_id)
    return 0
