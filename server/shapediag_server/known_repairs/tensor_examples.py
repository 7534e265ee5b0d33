"""Once a size is dynamic, a backend's example inputs hold SymInts as well as tensors."""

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

    source, function = spot.source, spot.source.above(spot.node, cst.FunctionDef)
    given = (argument(each, "backend") for each in walk(source.module, cst.Call))
    if function is None or function.name.value not in (source.code(each) for each in given if each):
        return
    examples = [each.name.value for each in function.params.params[1:2]]
    for name in (each for each in spot.nearby(cst.Name) if each.value in examples):
        draft = spot.draft()
        tensors = f"[each for each in {name.value} if isinstance(each, {draft.name('torch.Tensor')})]"
        yield draft.replace(name, tensors).edit(f"take only the tensors of {name.value} here")


REPAIR = KnownRepair(
    help="leave the SymInts out of the backend's example inputs",
    applies_to=("unknown", "symbolic_unsupported"),
    edits=edits,
    examples=(
        Example(
            "save(n)\ntorch.compile(g, backend=f)",
            "save([each for each in n if isinstance(each, torch.Tensor)])\ntorch.compile(g, backend=f)",
        ),
    ),
)
