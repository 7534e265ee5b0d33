"""A check of a size does not change the tensor that has it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """The argument is a statement, which puts to use what the check at the spot states."""
    yield (
        spot.draft().append(spot.statement, spot.argument).edit(f"give the tensor that size: {spot.argument}")
    )


REPAIR = KnownRepair(
    help="give the tensor that size outright, just after the check: {}",
    edits=edits,
    examples=(
        Example(
            "torch._check(n == 2)", "torch._check(n == 2)\nx = x.narrow(0, 0, 2)", "x = x.narrow(0, 0, 2)"
        ),
    ),
)
