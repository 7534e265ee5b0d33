"""What the user declared of a compile's sizes, as conditions on its symbols."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.shape_envs import ShapeEnv, bound, within
from shapediag_server.symbolic import ParseError, parse


def declared_ranges(env: ShapeEnv, least: int) -> Iterator[Expr]:
    """Where one reaches below `least`, it counts from there, unless the example does too."""
    for name, example in env.hints.items():
        if isinstance(example, int):
            fact = env.symbol(name)
            born = bound(env.trace, fact.lower), bound(env.trace, fact.upper)
            lower, upper = env.declared(name) if env.asked_by_name(name) else born
            yield from within(name, min(max(lower or 0, least), example), upper)


def declared_ties(env: ShapeEnv) -> Iterator[Expr]:
    """Sizes that share a Dim, or whose Dim is derived from another. Each is traced with its own symbol."""
    dims = {name: env.symbol(name).declaration for name in env.births}
    named = {name: dim.name for name, dim in dims.items() if dim.how == "Dim"}
    roots = {dim: Expr.symbol(name) for name, dim in reversed(named.items())}
    for name, dim in named.items():
        try:
            formula = parse(dim)
        except ParseError:
            continue
        if formula.symbols <= roots.keys() and (value := formula.substitute(roots)) is not Expr.symbol(name):
            yield Expr("Eq", (Expr.symbol(name), value))
