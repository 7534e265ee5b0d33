"""torch._check: added, moved or taken out."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_server.repairs.drafts import Edit
from shapediag_server.repairs.idioms.branches import branch_at, negation
from shapediag_server.repairs.source import Source, method, names_in, only
from shapediag_server.repairs.spots import Spot


def _is_check(source: Source, statement: cst.CSTNode) -> bool:
    stated = only(statement)
    return isinstance(stated, cst.Expr) and source.qualified(stated.value).startswith("torch._check")


def added(spot: Spot) -> Iterator[Edit]:
    """A check before a branch refuses the other way. One before an operator may ask no more than eager does."""
    draft = spot.draft()
    draft.insert(spot.node, f"{draft.name('torch._check')}({spot.argument})")
    loss = f"it refuses inputs for which {negation(spot.argument)}" if branch_at(spot) else ""
    yield draft.edit(f"state that {spot.argument}", loss)


def followed_by(spot: Spot) -> Iterator[Edit]:
    """The argument is a statement, which puts to use what the check at the spot states."""
    yield (
        spot.draft().append(spot.statement, spot.argument).edit(f"give the tensor that size: {spot.argument}")
    )


def not_negative(spot: Spot) -> Iterator[Edit]:
    """For the numbers that the spot has read from tensors."""
    source, draft = spot.source, spot.draft()
    names = [each for node in spot.own(cst.BaseExpression)[:1] for each in names_in(node)]
    read = dict.fromkeys(each.value for each in names if method(source.definition(each)) in ("item", "int"))
    for name in read:
        draft.insert(spot.node, f"{draft.name('torch._check')}({name} >= 0)")
    if read:
        yield draft.edit(f"state that {' and '.join(read)} cannot be negative")


def removed(spot: Spot) -> Iterator[Edit]:
    if _is_check(spot.source, spot.statement):
        yield (
            spot.draft()
            .splice(spot.statement, [])
            .edit("remove this torch._check, which holds only on this way")
        )


def later(spot: Spot) -> Iterator[Edit]:
    """Below the last check of its block."""
    source, check = spot.source, spot.statement
    block = source.siblings(check)
    others = [each for each in block[block.index(check) + 1 :] if _is_check(source, each)] if block else []
    if others and _is_check(source, check):
        moved = [others[-1].with_changes(leading_lines=()), check]
        yield (
            spot.draft()
            .splice(check, [])
            .splice(others[-1], moved)
            .edit("move this check below the checks that bound its operands")
        )
