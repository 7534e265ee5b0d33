"""Every other way that we know to write the statements of a finding's chain."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence

import libcst as cst

from shapediag_server.editing import numbers
from shapediag_server.editing.drafts import Edit
from shapediag_server.experiments.files import Files
from shapediag_server.repairs.general import caches, fitted, operands, slices, spellings, statements
from shapediag_server.repairs.general.values import Sampled


def edits(
    files: Files, chain: Sequence[Sampled], guarded: Callable[[Iterable[Edit]], Iterator[Edit]]
) -> Iterator[Edit]:
    """Statement by statement, and for each the shortest first, so that the first to pass is the one to merge.

    `guarded` ends one family of edits where making them fails.
    """
    inside = [each for each in chain if each.samples]
    for sampled in inside or filter(_may_be_compiled, chain):
        families = (
            numbers.symbolic(sampled.spot),
            *(each.edits(sampled) for each in (spellings, slices, fitted, operands, statements)),
            caches.edits(sampled.spot),
        )
        found = [edit for family in families for edit in guarded(family)]
        yield from sorted(found, key=lambda edit: _length(files, edit))
    for sampled in inside:
        yield from guarded(operands.copies(sampled))


def _may_be_compiled(sampled: Sampled) -> bool:
    spot = sampled.spot
    return bool(spot.source.above(spot.node, cst.FunctionDef) or spot.nearby(cst.Lambda))


def _length(files: Files, edit: Edit) -> int:
    """Of the lines that it writes."""
    lines = (
        difflib.diff_bytes(
            difflib.unified_diff, (files.read(path) or b"").splitlines(), content.splitlines(), n=0
        )
        for path, content in edit.files.items()
    )
    return sum(len(line) for some in lines for line in some if line.startswith(b"+"))
