"""A Python loop over a size is unrolled."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import PINS, Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import loops

    yield from loops.vectorized(spot)
    yield from loops.one_piece(spot)


REPAIR = KnownRepair(
    help="replace the loop with tensor operations, or compile only its body and loop outside",
    applies_to=(*PINS, "data_dependent", "symbolic_unsupported"),
    at_origins=True,
    edits=edits,
    examples=(
        Example("return sum(g(r) for r in x)", "return torch.vmap(lambda r: g(r))(x).sum(0)"),
        Example("return [g(p) for p in x.split(8)]", "return [g(p) for p in [x]]"),
    ),
)
