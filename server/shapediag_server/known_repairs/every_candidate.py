"""A loop over the indices that data selects has no known length."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import loops

    return loops.every_candidate(spot)


REPAIR = KnownRepair(
    help="loop over every index, if the body does nothing for the others",
    applies_to=("data_dependent",),
    edits=edits,
    examples=(
        Example(
            "for i in x.nonzero():\n    g(i)", "for i in [[index] for index in range(x.shape[0])]:\n    g(i)"
        ),
    ),
)
