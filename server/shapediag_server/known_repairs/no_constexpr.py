"""A Triton kernel is compiled for each value of a tl.constexpr."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """The argument names the parameter in backticks."""
    import libcst as cst

    from shapediag_server.editing.source import walk

    for parameter in walk(spot.source.module, cst.Param):
        annotation = parameter.annotation
        if (
            annotation
            and f"`{parameter.name.value}`" in spot.argument
            and spot.source.code(annotation.annotation).endswith("constexpr")
        ):
            yield (
                spot.draft()
                .swap(parameter, parameter.with_changes(annotation=None))
                .edit(f"remove tl.constexpr from {parameter.name.value}")
            )


REPAIR = KnownRepair(
    help="remove tl.constexpr from {}; if it is a block size, fix it and loop over the blocks",
    edits=edits,
    examples=(Example("def kernel(n: tl.constexpr): ...", "def kernel(n): ...", "`n`"),),
)
