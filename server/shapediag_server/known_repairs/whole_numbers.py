"""One float makes a whole computation of a size a float."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    import libcst as cst

    from shapediag_server.editing import numbers

    draft, literals = (
        spot.draft(),
        [each for each in spot.own(cst.Float) if each.evaluated_value.is_integer()],
    )
    for each in literals:
        draft.swap(each, cst.Integer(str(int(each.evaluated_value))))
    if literals:
        yield draft.edit("write its numbers as whole numbers")
    yield from numbers.symbolic(spot)


REPAIR = KnownRepair(
    help="compute this size with whole numbers only: -1 for -1.0, and // for /",
    edits=edits,
    examples=(Example("return torch.arange(n, 0, -1.0)", "return torch.arange(n, 0, -1)"),),
)
