"""Which guards of a failed compile refuse declared sizes, and which torch only could not prove."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, origins
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.declared import declared_ranges, declared_ties
from shapediag_server.analysis.model.errors.violations import Violation
from shapediag_server.analysis.model.requirements import is_required, ties_inputs
from shapediag_server.analysis.model.shape_envs import ShapeEnv, within
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.proofs import least
from shapediag_server.symbolic.solving import fails, passes

_WINDOW = 64
_HUGE = 2**31 - 1
_MAX_PROOFS = 12
_POINTS = 48


@dataclass(frozen=True)
class Refusal:
    guard: int
    condition: Expr
    # The symbols of a declared call that fails it.
    refused: dict[str, int]
    # A guard before it refuses the same, or both only set an operator's least size.
    is_repeat: bool = False
    # A variable of the guard's line that was 0 in just those of the calls tried that pass it, such as a padding.
    amount: pb.NamedValue | None = None


@dataclass(frozen=True)
class Refusals:
    real: list[Refusal] = field(default_factory=list)
    # Those of torch's complaints that no declared size was found to fail, each with whether none can.
    unproved: dict[int, bool] = field(default_factory=dict)


def guards_of(env: ShapeEnv, symbol: str) -> dict[int, Expr]:
    """Those on this size alone."""
    # Sizes that share a Dim end up with one symbol, which need not be that of the size that torch names.
    free = env.resolve(Expr.symbol(symbol)).atom
    return {
        each: expr.substitute({free: Expr.symbol(symbol)})
        for each in env.guards
        if not env.trace.event(each).guard.runtime_assert
        if (expr := env.resolve(env.condition(each))).symbols == {free}
    }


def limits_of(violation: Violation) -> list[Expr]:
    return within(violation.symbol, max(violation.lower or 2, 2), violation.upper)


def refusals(env: ShapeEnv, violation: Violation) -> Refusals:
    symbol, guards = violation.symbol, guards_of(env, violation.symbol)
    lower, example = max(violation.lower or 2, 2), int(env.hints.get(symbol, 2))
    upper = _HUGE if violation.upper is None else violation.upper
    sizes = [
        each
        for each in (*range(lower, lower + _WINDOW), *range(example, example + 16), upper)
        if lower <= each <= upper
    ]
    failing = {
        guard: {each for each in sizes if passes(expr, {symbol: each}) is False}
        for guard, expr in guards.items()
    }
    doubted = [each for each in violation.unproved if each in guards]
    doubted = doubted or ([] if any(failing.values()) else list(guards))
    found, refused, has_floor = Refusals(), set[int](), False
    for guard, expr in guards.items():
        failed = failing[guard]
        is_inexact = min(failed, default=lower) >= lower + _WINDOW
        if is_inexact or (not failed and guard in doubted and len(found.unproved) < _MAX_PROOFS):
            search = least(symbol, [*limits_of(violation), fails(expr)])
            failed = failed if search.value is None else {search.value, *failed}
            if not failed:
                found.unproved[guard] = search.proved
        if failed:
            is_floor = max(failed) < example and bool(
                origins.asking_operator(env.trace, env.trace.event(guard))
            )
            is_repeat = failed <= refused or (is_floor and has_floor)
            found.real.append(Refusal(guard, expr, {symbol: min(failed - refused or failed)}, is_repeat))
            refused, has_floor = refused | failed, has_floor or is_floor
    return found


def joint_refusal(env: ShapeEnv, symbols: set[str]) -> Refusal | None:
    """A guard on several sizes that many declared calls fail. torch does not complain of it, but would check it."""
    example = {name: value for name, value in env.hints.items() if isinstance(value, int)}
    declared, chance = [*declared_ranges(env, 2), *declared_ties(env)], random.Random(0)
    free = [name for name in example if env.resolve(Expr.symbol(name)) is Expr.symbol(name)]
    points = [
        example | {name: example[name] + chance.randint(-16, 16) for name in free if name in symbols}
        for _ in range(4 * _POINTS)
    ]
    declared = [env.resolve(each) for each in declared]
    points = [each for each in points if all(passes(condition, each) for condition in declared)][:_POINTS]
    for guard in env.guards:
        expr = env.resolve(env.condition(guard))
        if len(expr.symbols) > 1 and not expr.symbols.isdisjoint(symbols) and expr.symbols <= example.keys():
            failed = [each for each in points if passes(expr, each) is False]
            if 8 * len(failed) > len(points) and not is_required(env, guard) and not ties_inputs(env, guard):
                zero = [each not in failed for each in points]
                amounts = (
                    held
                    for held in env.trace.event(guard).variables
                    if [
                        value_of(env.resolve(env.trace.expr(held.value.scalar)), each) == 0 for each in points
                    ]
                    == zero
                )
                return Refusal(guard, expr, failed[0], amount=next(amounts, None))
            points = [each for each in points if each not in failed]
    return None


def float_maker(env: ShapeEnv, guard: int) -> Size | None:
    """The first size in a guard that was computed through floats, of which torch can prove next to nothing."""
    nodes = set(env.condition(guard).walk())

    def is_rounded(expr: Expr) -> bool:
        return expr in nodes and expr.op.endswith("ToInt")

    return dataflow.first_to_make(env, is_rounded) if any(map(is_rounded, nodes)) else None
