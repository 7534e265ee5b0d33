"""A number that is read straight from a graph's input is bound outside the graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    for reading in ("item", "tolist"):
        yield from spot.rewrite(
            f"X.{reading}()", f"X.clone().{reading}()", "read the number from a copy, which the graph makes"
        )


REPAIR = KnownRepair(
    help="read it from a derived tensor, so that it is bound inside the graph: {}.clone().item()",
    edits=edits,
    examples=(Example("return x.item()", "return x.clone().item()"),),
)
