"""Keeps the branch that the program's own calls take, and refuses the other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import branches

    return branches.assumed(spot)


REPAIR = KnownRepair(
    help="state with torch._check which way the branch goes",
    applies_to=("data_dependent",),
    edits=edits,
    examples=(Example("if n > 2:\n    g()", "torch._check(n > 2)\nif n > 2:\n    g()"),),
)
