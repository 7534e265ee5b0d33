"""Other declarations for a size that is declared already."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.suggestions import Declaration, Example
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.declared import declared_ranges, declared_ties
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic.operators import negated
from shapediag_server.symbolic.proofs import SECONDS, Progression, progression
from shapediag_server.symbolic.solving import Solver, Undecided, passes
from shapediag_server.torchtext import sources

_LARGE = 2**31


def relaxed(env: ShapeEnv, symbol: str, when: str = "") -> Declaration:
    """The declaration that accepts whatever tracing finds."""
    fact = env.symbol(symbol)
    by_mark = not fact.declaration.how.startswith("Dim") and sources.dimension_of(fact.source)
    place = places.innermost(env.trace, fact.declaration.stack) or env.birthplace(symbol)
    found = parts.declaration(env, fact.source, "maybe_mark_dynamic" if by_mark else "Dim.AUTO", place, when)
    return parts.in_place_of_mark(found, env, symbol) if by_mark else found


def checked(env: ShapeEnv, symbol: str) -> Declaration:
    """The one that keeps the declared range, and lets export check its guards where it cannot prove them."""
    found, (lower, upper) = relaxed(env, symbol), env.declared(symbol)
    if found.is_mark:
        return found
    return replace(found, how="Dim.DYNAMIC", min=lower if lower and lower > 2 else None, max=upper)


def _is_provable(symbol: str, guard: Expr, sizes: Progression) -> bool:
    """Whether torch can be counted on to prove a guard that does hold for all these sizes.

    It multiplies products out and then works with intervals, which is exact only where the size occurs once.
    Multiples of a step do away with divisions and remainders, but not with squares.
    """
    if sizes.step > 1:
        return all(node.fold(_degree) <= 1 for node in guard.walk())
    if guard.op == "Ne":
        ends = (sizes.first, _LARGE if sizes.last is None else sizes.last)
        if len({passes(Expr("Lt", guard.args), {symbol: end}) for end in ends}) > 1:
            return False
    occurrences: int = guard.fold(lambda node, counts: sum(counts) + (node is Expr.symbol(symbol)))
    return occurrences == 1 and not any(node.op.endswith("Mod") for node in guard.walk())


def _degree(node: Expr, degrees: list[int]) -> int:
    if node.op == "Mul":
        return sum(degrees)
    if len(degrees) == 2 and node.op.endswith("Div"):
        return degrees[0] - degrees[1]
    if len(degrees) == 2 and node.op.startswith("Pow"):
        return degrees[0] * (node.args[1].as_int or 2)
    return max(degrees, default=int(node.op == "Symbol"))


def exact_declaration(
    env: ShapeEnv, symbol: str, conditions: Sequence[Expr], when: str, unproved: Sequence[Expr] = ()
) -> Declaration | None:
    """The one that says just what the conditions do, if they are proved to leave evenly spaced sizes.

    `unproved` are the guards that torch could not prove for the present declaration.
    """
    if symbol in env.specs:
        return None
    if (sizes := progression(symbol, conditions)) is None or sizes.first == sizes.last:
        return None
    found, step = relaxed(env, symbol, when), sizes.step
    if not all(_is_provable(symbol, each, sizes) for each in unproved):
        return None if found.is_mark else replace(found, how="Dim.DYNAMIC", min=sizes.first, max=sizes.last)
    found = replace(found, min=sizes.first // step, max=None if sizes.last is None else sizes.last // step)
    if found.how == "maybe_mark_dynamic":
        return replace(found, how="mark_dynamic") if step == 1 and sizes.last is not None else None
    if env.symbol(symbol).declaration.how in ("Dim.DYNAMIC", "Dim.AUTO"):
        # A named Dim would need torch to prove each guard for its range, which it may well be unable to.
        return replace(found, how="Dim.DYNAMIC") if step == 1 else None
    label = name if (name := env.symbol(symbol).declaration.name).isidentifier() else "size"
    label = label if step == 1 else f"{label}_{step}"
    return replace(found, how="Dim", name=label, multiple=step, offset=sizes.first % step)


def other_example(env: ShapeEnv, taken: list[int], violated: list[str], call: Place | None) -> Example | None:
    """An example that fails the guards `taken`. None if it is proved that no declared one does.

    Its guard will exclude the sizes of this one, which a named Dim or a mark's range would be refused for.
    """
    avoided = [negated(env.condition(each)) for each in taken]
    earlier = [env.condition(each) for each in env.guards if each < taken[0]]
    hints = {name: value for name, value in env.hints.items() if isinstance(value, int)}
    try:
        point = Solver(SECONDS).find(
            [*declared_ranges(env, 2), *declared_ties(env), *earlier, *avoided], hints
        )
    except Undecided:
        point = {}
    if point is None:
        return None
    asked = [name for name in env.births if any(name in each.symbols for each in avoided)]
    changed = [
        name for name in env.births if name in asked or point.get(name, hints.get(name)) != hints.get(name)
    ]
    declared = [name for name in env.births if name in (*asked, *violated) and env.asked_by_name(name)]
    return Example(
        " and ".join(names.text(env, each) for each in avoided),
        call,
        parts.witness(env, {name: point[name] for name in changed if name in point}).sizes,
        tuple(checked(env, name) for name in declared if _is_strict(env, name)),
        cost="the shortcut's own sizes are then left out",
    )


def _is_strict(env: ShapeEnv, symbol: str) -> bool:
    """Whether torch refuses a guard that some declared size fails."""
    how = env.symbol(symbol).declaration.how
    return how == "Dim" or (how == "mark_dynamic" and env.declared(symbol) != (None, None))
