"""A graph is compiled for the order of its inputs' strides."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """Each argument in turn; the trial tells which is the tensor."""
    import libcst as cst

    for call in spot.own(cst.Call)[:1]:
        values = [
            each.value for each in call.args if not each.star and not isinstance(each.value, cst.BaseNumber)
        ]
        for value in sorted(values, key=lambda each: spot.source.code(each) != spot.argument)[:3]:
            yield (
                spot.draft()
                .replace(value, f"{spot.source.atom(value)}.contiguous()")
                .edit(f"pass {spot.source.code(value)} contiguous")
            )


REPAIR = KnownRepair(
    help="call .contiguous() on the tensor that you pass as {}, or keep to one memory format",
    edits=edits,
    examples=(Example("g(n, x)", "g(n, x.contiguous())", "x"),),
)
