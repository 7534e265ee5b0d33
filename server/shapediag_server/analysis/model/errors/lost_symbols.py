"""The symbols that a failure could not find, and the environments that they belong to."""

from __future__ import annotations

from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment, environments
from shapediag_server.torchtext import errors, frames, sources, symbols


class Lost(NamedTuple):
    home: ShapeEnv
    symbols: list[str]


def lacks_symbol(failure: Failure) -> bool:
    in_generated_code = failure.in_graph and symbols.is_symbol(errors.undefined_name(failure.root.message))
    return in_generated_code or failure.says("unknown_symbol")


def guard_without_source(failure: Failure) -> int:
    """A guard that torch could not print, since it is on a symbol that it had meant to simplify away."""
    env = failure.env
    if failure.match or not any(each.function == frames.PRODUCES_GUARDS for each in failure.calls[:3]):
        return 0
    fleeting = [name for name in env.births if sources.is_ephemeral(env.symbol(name).source)]
    return next(iter(env.guards_on(name for name in fleeting if name not in env.replacements)), 0)


def is_pending(failure: Failure) -> bool:
    """Whether an operator made the symbols, and gave none of them back."""
    return failure.match is not None and failure.match.family == "pending_unbacked"


def named_symbols(failure: Failure) -> Lost | None:
    """Those that the message is about."""
    said = None if is_pending(failure) else errors.missing_symbols(failure.headline)
    if said is None:
        said = (*(failure.match.symbols if failure.match else ()), *symbols.symbols_in(failure.headline))
    undefined = errors.undefined_name(failure.root.message)
    for env in failure.environments():
        known = (name for name in dict.fromkeys((*said, undefined)) if name in env.births)
        found = [env.original(Expr.symbol(name)).atom for name in known]
        if undefined and not found:
            unbound = [name for name in env.births if env.symbol(name).source.startswith(undefined)]
            found = sorted(unbound, key=lambda name: not env.guards_on([name]))
        if found:
            return Lost(env, found)
    return None


def stale_symbol(failure: Failure) -> Lost | None:
    """A symbol of another compile, if it explains the failure."""
    trace, current = failure.trace, failure.env
    if not current.id or not failure.in_compile:
        return None
    related = {current.compile, failure.event.compile, trace.compile(current.compile).parent}
    for held in failure.held:
        for name in (name for expr in failure.expressions(held.value) for name in sorted(expr.symbols)):
            home = environment(trace, held.value.environment)
            if name not in home.births or (home.id == current.id and name not in current.births):
                homes = [env for env in environments(trace) if name in env.births]
                home = current if name in current.births or not homes else homes[-1]
            if home.id and home.compile not in related:
                # An old symbol that a frame merely holds explains nothing; one that torch was working on does.
                in_use = held.function == failure.held[0].function and not held.users
                return Lost(home, [name]) if in_use or lacks_symbol(failure) else None
    return None
