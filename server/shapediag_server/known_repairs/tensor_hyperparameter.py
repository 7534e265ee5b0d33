"""A scheduler updates a tensor in place, where it would replace a float."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    import libcst as cst

    from shapediag_server.editing.source import argument, walk

    source, name = spot.source, spot.argument
    calls = (each for each in walk(source.module, cst.Call) if ".optim." in source.qualified(each))
    for call in (each for each in calls if "scheduler" not in source.qualified(each)):
        rate = argument(call, name, 1 if name == "lr" else None)
        if rate and "tensor" not in source.code(rate):
            draft, words = spot.draft(), f"pass {name} as a tensor"
            draft.replace(rate, f"{draft.name('torch.tensor')}({source.code(rate)})")
            if (foreach := argument(call, "foreach")) and source.code(foreach) == "True":
                draft.keyword(call, "capturable", "True")
                words += ", and capturable=True, which foreach then needs"
            yield draft.edit(words)


REPAIR = KnownRepair(
    help="build the optimizer with {}=torch.tensor(...), which a scheduler updates in place; "
    "foreach=True then needs capturable=True",
    searches_files=True,
    edits=edits,
    examples=(
        Example("return torch.optim.SGD(x, lr=0.1)", "return torch.optim.SGD(x, lr=torch.tensor(0.1))", "lr"),
    ),
)
