"""int() of a size specializes it."""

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
    help="drop the int(), or use torch.sym_int",
    edits=edits,
    examples=(
        Example("return 2 * int(n / 3)", "return 2 * (n // 3)"),
        Example("return int(n * 0.75)", "return n * 3 // 4"),
        Example("return int(n * 0.1)", "return torch.sym_int(n * 0.1)"),
    ),
)
