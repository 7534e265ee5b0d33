"""A mark asks for a static size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    import libcst as cst

    from shapediag_server.editing.source import method

    if any(method(each) == "mark_static" for each in spot.nearby(cst.Call)):
        yield spot.draft().splice(spot.statement, []).edit("remove mark_static")


REPAIR = KnownRepair(
    help="remove mark_static",
    applies_to=("specialization", "recompile"),
    edits=edits,
    examples=(Example("torch._dynamo.mark_static(x, 0)", "pass"),),
)
