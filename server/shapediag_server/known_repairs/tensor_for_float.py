"""Some operators make torch compile a graph for each value of a Python float."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """Each argument in turn, and first the one that is spelled as the parameter is."""
    import libcst as cst

    source = spot.source
    for call in spot.own(cst.Call)[:1]:
        given = [each for each in reversed(call.args) if not each.star]
        given.sort(key=lambda each: source.code(each.keyword or each.value) != spot.argument)
        for value in (each.value for each in given[:3]):
            draft = spot.draft()
            draft.replace(value, f"{draft.name('torch.tensor')}({source.code(value)})")
            yield draft.edit(f"pass {source.code(value)} as a tensor")


REPAIR = KnownRepair(
    help="pass {} as a 0-d tensor",
    edits=edits,
    examples=(Example("g(n, x)", "g(torch.tensor(n), x)", "n"),),
)
