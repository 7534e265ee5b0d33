"""Formatting a size into a string specializes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import numbers

    return numbers.unformatted(spot)


REPAIR = KnownRepair(
    help="take the size out of the message, or build the message only when the check fails",
    applies_to=("graph_break", "symbolic_unsupported"),
    edits=edits,
    examples=(Example("check(n, f'got {n} rows')", "check(n, 'got n rows')"),),
)
