"""torch must be told a fact about a value that it cannot know while tracing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """A check before a branch refuses the other branch. One before an operator may ask no more than eager does."""
    from shapediag_server.editing import branches

    yield from branches.as_check(spot)
    draft = spot.draft()
    draft.insert(spot.node, f"{draft.name('torch._check')}({spot.argument})")
    loss = (
        f"it refuses inputs for which {branches.negation(spot.argument)}" if branches.branch_at(spot) else ""
    )
    yield draft.edit(f"state that {spot.argument}", loss)


REPAIR = KnownRepair(
    help="say so first: torch._check({})",
    edits=edits,
    examples=(Example("return x[:n]", "torch._check(n >= 0)\nreturn x[:n]", "n >= 0"),),
)
