"""An operator's argument that is declared as int must be a plain number."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    """The argument is the operator's name. The schema may be anywhere in the spot's file."""
    import libcst as cst

    from shapediag_server.editing.source import walk

    name = re.escape(re.split(r"::|\.", spot.argument.removesuffix(".default"))[-1])
    for string in walk(spot.source.module, cst.SimpleString):
        call = spot.source.above(string, cst.Call)
        context = spot.source.code(call) if call else ""
        if "->" in string.value and re.search(rf"\b{name}\b", context):
            arguments, arrow, results = string.value.partition("->")
            changed = re.sub(r"(?<=[(,\s])int(?=[\s\[?])", "SymInt", arguments) + arrow + results
            yield spot.draft().replace(string, changed).edit("declare the argument as SymInt in the schema")


REPAIR = KnownRepair(
    help="declare the argument as SymInt in the schema of {}",
    edits=edits,
    examples=(
        Example(
            "lib.define('pool(Tensor x, int n) -> Tensor')",
            "lib.define('pool(Tensor x, SymInt n) -> Tensor')",
            "ops::pool",
        ),
    ),
)
