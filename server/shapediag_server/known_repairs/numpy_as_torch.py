"""NumPy needs a plain number for the size of an array."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import SPECIALIZATIONS, Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import arrays

    return arrays.as_tensors(spot)


REPAIR = KnownRepair(
    help="build the array with torch",
    applies_to=(*SPECIALIZATIONS, "symbolic_unsupported"),
    at_origins=True,
    edits=edits,
    examples=(
        Example(
            "return torch.from_numpy(np.triu(np.ones((n, n)), k=1).astype(bool))",
            "return torch.triu(torch.ones((n, n), dtype=torch.float64), diagonal=1).to(torch.bool)",
        ),
    ),
)
