"""float() of a size specializes it."""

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
    help="drop the float(), or use torch.sym_float",
    edits=edits,
    examples=(Example("return x / float(n)", "return x / torch.sym_float(n)"),),
)
