"""Expressions as code that can be typed at one line: only in the variables that exist there."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import dataflow, places, syntax
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic import show
from shapediag_server.torchtext import sources

_MAX_CODE = 2000


def code_at(failure: Failure, env: ShapeEnv, expr: Expr, place: Place | None) -> str:
    """Empty if one of its symbols has no name at `place`."""
    spelled = {name: name_at(failure, env, name, place) for name in expr.symbols}
    return show(expr, spelled.__getitem__, _MAX_CODE) if all(spelled.values()) else ""


def name_at(failure: Failure, env: ShapeEnv, symbol: str, place: Place | None) -> str:
    if place is None:
        return ""
    usual, held = names.symbol(env, symbol), _held(failure, env, symbol, place)
    if usual in held or (not held and _is_made_in(env, symbol, place)):
        # The latest of the values that one line makes is the one that its variable holds.
        return usual.partition("#")[0]
    return held[0] if held else ""


def _held(failure: Failure, env: ShapeEnv, symbol: str, place: Place) -> list[str]:
    """By the variables of the frame that failed, if it was running and Dynamo was not just reading it."""
    trace, found = failure.trace, []
    frames = (
        each for each in failure.root.frames if _is_at(places.place_of(trace, trace.frame(each.frame)), place)
    )
    for named in next((each.values for each in frames), ()):
        numbers = {named.name: named.value.scalar} | {
            f"{named.name}.shape[{dimension}]": size for dimension, size in enumerate(named.value.sizes)
        }
        found += [
            code for code, each in numbers.items() if env.original(trace.expr(each)) is Expr.symbol(symbol)
        ]
    return found


def _is_at(first: Place, second: Place) -> bool:
    return (first.file, first.function) == (second.file, second.function)


def _is_made_in(env: ShapeEnv, symbol: str, place: Place) -> bool:
    """Whether its usual name is one of this function's."""
    trace, usual = env.trace, names.symbol(env, symbol)
    if usual == symbol or sources.is_spelled_for_reading(usual):
        return False
    if source := env.symbol(symbol).source:
        if sources.is_held_over(source) and not usual.partition(".shape[")[0].isidentifier():
            return False
        defined = places.definition(trace, env.compile)
        return defined is not None and (defined.file, compile_of(trace, env.compile).function) == (
            place.file,
            place.function,
        )
    made = dataflow.operator_place(trace, trace.event(env.births.get(symbol, 0)).operator)
    if made is None or not _is_at(made, place):
        return False
    if "#" in usual:
        stem = usual.partition("#")[0]
        if symbol != [each for each in env.births if names.symbol(env, each).partition("#")[0] == stem][-1]:
            return False
    # Code such as x.nonzero().shape[0] would read the data again, and give another unknown.
    return any(usual.startswith(each) for each in syntax.assigned_names(made))
