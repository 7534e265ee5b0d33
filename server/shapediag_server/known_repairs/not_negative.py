"""A number that is read from a tensor may be negative, for all that torch knows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """For the numbers that the spot has read from tensors."""
    import libcst as cst

    from shapediag_server.editing.source import method, names_in

    source, draft = spot.source, spot.draft()
    names = [each for node in spot.own(cst.BaseExpression)[:1] for each in names_in(node)]
    read = dict.fromkeys(each.value for each in names if method(source.definition(each)) in ("item", "int"))
    for name in read:
        draft.insert(spot.node, f"{draft.name('torch._check')}({name} >= 0)")
    if read:
        yield draft.edit(f"state that {' and '.join(read)} cannot be negative")


REPAIR = KnownRepair(
    help="state with torch._check that it is not negative",
    applies_to=("data_dependent",),
    edits=edits,
    examples=(
        Example("n = x.item()\nreturn x[:n]", "n = x.item()\ntorch._check(n >= 0)\nreturn x[:n]", "", 2),
    ),
)
