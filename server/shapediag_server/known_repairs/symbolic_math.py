"""Python's and NumPy's functions of numbers specialize a size, or guard on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import SPECIALIZATIONS, Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import numbers

    return numbers.symbolic(spot)


REPAIR = KnownRepair(
    help="use arithmetic that stays symbolic (n ** 0.5, //, torch.sym_max), or compute it on a tensor",
    applies_to=(*SPECIALIZATIONS, "recompile", "data_dependent", "symbolic_unsupported"),
    at_origins=True,
    edits=edits,
    examples=(
        Example("return math.ceil(n / 4)", "return (n + 4 - 1) // 4"),
        Example("return x / math.sqrt(n + 1)", "return x / ((n + 1) ** 0.5)"),
        Example("return max(n, 1, 2)", "return torch.sym_max(torch.sym_max(n, 1), 2)"),
    ),
)
