"""A check inside one side of a branch holds for the whole graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import branches

    if branches.is_check(spot.source, spot.statement):
        yield (
            spot.draft()
            .splice(spot.statement, [])
            .edit("remove this torch._check, which holds only in this branch")
        )


REPAIR = KnownRepair(
    help="remove this torch._check",
    applies_to=("division_by_zero", "runtime_assert"),
    edits=edits,
    examples=(Example("torch._check(n > 0)", "pass"),),
)
