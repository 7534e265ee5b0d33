"""torch's arithmetic makes a tensor of a size, whose value is then unknown."""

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
    help="compute this with Python's own operators, such as //, which keep it a size",
    edits=edits,
    examples=(
        Example("return torch.div(n, 2, rounding_mode='trunc')", "return n // 2"),
        Example("return torch.tensor(n).item()", "return n"),
    ),
)
