"""A check may itself need the facts that later checks state."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """Below the last check of its block."""
    from shapediag_server.editing import branches

    source, check = spot.source, spot.statement
    block = source.siblings(check)
    others = (
        [each for each in block[block.index(check) + 1 :] if branches.is_check(source, each)] if block else []
    )
    if others and branches.is_check(source, check):
        moved = [others[-1].with_changes(leading_lines=()), check]
        yield (
            spot.draft()
            .splice(check, [])
            .splice(others[-1], moved)
            .edit("move this check below the checks that bound its operands")
        )


REPAIR = KnownRepair(
    help="move this check below the checks that bound its operands",
    edits=edits,
    examples=(
        Example(
            "torch._check(8 % n == 0)\ntorch._check(n > 0)", "torch._check(n > 0)\ntorch._check(8 % n == 0)"
        ),
    ),
)
