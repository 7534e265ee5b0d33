"""A size that is divided by may be zero while tracing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    import libcst as cst

    dividing = (cst.Modulo, cst.FloorDivide, cst.Divide)
    divisors = [
        each.right for each in spot.nearby(cst.BinaryOperation) if isinstance(each.operator, dividing)
    ]
    divisors = [each for each in divisors if not isinstance(each, cst.BaseNumber)]
    for wanted in dict.fromkeys(map(spot.source.code, divisors)):
        draft = spot.draft()
        for each in (each for each in divisors if spot.source.code(each) == wanted):
            draft.replace(each, f"{draft.name('torch.sym_max')}({wanted}, 1)")
        yield draft.edit(f"keep the divisor {wanted} positive")


REPAIR = KnownRepair(
    help="keep the divisor positive: torch.sym_max({}, 1)",
    applies_to=("division_by_zero",),
    at_origins=True,
    edits=edits,
    examples=(Example("return 7 % (n - 1)", "return 7 % (torch.sym_max(n - 1, 1))"),),
)
