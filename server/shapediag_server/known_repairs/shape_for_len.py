"""len() must return a plain int."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import numbers

    return numbers.symbolic(spot)


REPAIR = KnownRepair(
    help="use .shape[0] instead of len()",
    edits=edits,
    examples=(Example("return 2 * len(x)", "return 2 * x.shape[0]"),),
)
