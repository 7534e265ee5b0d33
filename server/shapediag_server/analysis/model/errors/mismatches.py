"""The two sizes that disagreed in an operator that failed while it was traced."""

from __future__ import annotations

import itertools

from shapediag_server.analysis.model import dataflow
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.errors import reruns
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic import value_of
from shapediag_server.torchtext import errors, frames, operators

_Pair = tuple[Size, Size]


def disagreeing(failure: Failure) -> _Pair | None:
    """Two sizes of different operands that had to be equal and are not."""
    trace, env = failure.trace, failure.env
    sizes = dataflow.operand_sizes(trace, failure.event.operator)
    pairs = [
        (first, second)
        for first, second in itertools.combinations(sizes[:64], 2)
        if first.operator != second.operator and _value(env, first) != _value(env, second)
    ]
    guard, conditions = trace.event(failure.last("guard")), [failure.checked]
    if guard.operator == failure.event.operator:
        conditions.append(trace.expr(guard.guard.asked))
    for condition in conditions:
        if condition is not None and condition.op in ("Eq", "Ne"):
            wanted = {value_of(side, env.hints) for side in condition.args}
            found = [pair for pair in pairs if {_value(env, size) for size in pair} == wanted]
            exact = [
                pair for pair in found if {env.resolve(size.expr) for size in pair} == set(condition.args)
            ]
            if found:
                return (exact or found)[0]
    return _of_static_sizes(failure, pairs) or _held_by_check(failure, pairs)


def _held_by_check(failure: Failure, pairs: list[_Pair]) -> _Pair | None:
    """torch's check was false at once. The function that made it may hold the two sizes as numbers."""
    env, numbers = (
        failure.env,
        [each for each in failure.held if each.value.scalar and each.name != frames.CHECKED],
    )
    held = {
        env.resolve(failure.trace.expr(each.value.scalar))
        for each in numbers
        if each.function == numbers[0].function
    }
    found = [pair for pair in pairs if {env.resolve(size.expr) for size in pair} == held]
    return found[0] if found else None


def _of_static_sizes(failure: Failure, pairs: list[_Pair]) -> _Pair | None:
    """With no condition to go by, the operands' sizes are compared with the numbers in the error."""
    env, name = failure.env, failure.operator_name
    if name in operators.MULTIPLY_MATRICES:
        inner = [pair for pair in pairs if pair[0].dimension == pair[0].rank - 1 and pair[1].rank >= 2]
        from_end = 1 if name == "linear" else 2
        return next((pair for pair in inner if pair[1].dimension == pair[1].rank - from_end), None)
    said = errors.numbers_in(f"{failure.headline} {reruns.eager(failure).detail}") - {1}
    aligned = [
        (first, second)
        for first, second in pairs
        if first.from_end == second.from_end and {_value(env, first), _value(env, second)} <= said
    ]
    return (
        aligned[0] if len({frozenset(_value(env, size) for size in pair) for pair in aligned}) == 1 else None
    )


def _value(env: ShapeEnv, size: Size) -> object:
    value = value_of(size.expr, env.hints)
    return env.resolve(size.expr) if value is None else value
