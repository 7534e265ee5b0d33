"""Many operators need plain sizes when they are given out=."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot

_FACTORIES = ("empty", "new_empty", "empty_like", "zeros", "new_zeros", "zeros_like")


def edits(spot: Spot) -> Iterator[Edit]:
    import libcst as cst

    from shapediag_server.editing.source import argument, method, only

    source, words = spot.source, "call it without out="
    for call in spot.nearby(cst.Call):
        if (out := argument(call, "out")) is None:
            continue
        plain = source.code(
            call.with_changes(
                args=[
                    each.with_changes(comma=cst.MaybeSentinel.DEFAULT)
                    for each in call.args
                    if each.value is not out
                ]
            )
        )
        made = source.definition(out) if isinstance(out, cst.Name) else None
        alone = isinstance(only(spot.statement), cst.Expr)
        if alone and made and method(made) in _FACTORIES:
            draft = spot.draft().replace(spot.statement, f"{source.code(out)} = {plain}")
            yield draft.splice(source.statement(made), []).edit(words)
        if alone and isinstance(out, (cst.Tuple, cst.List)):
            yield spot.draft().replace(spot.statement, f"{source.code(out)} = {plain}").edit(words)
        yield spot.draft().replace(call, f"{source.atom(out)}.copy_({plain})").edit(words)


REPAIR = KnownRepair(
    help="call {} without out=, and use its result",
    applies_to=("symbolic_unsupported",),
    edits=edits,
    examples=(Example("torch.add(x, 1, out=n)", "n.copy_(torch.add(x, 1))"),),
)
