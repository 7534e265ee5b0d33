"""torch follows only one side of a Python branch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapediag_server.known_repairs.repair import SPECIALIZATIONS, Example, KnownRepair

if TYPE_CHECKING:
    from shapediag_server.editing.drafts import Edit
    from shapediag_server.editing.spots import Spot


def edits(spot: Spot) -> Iterator[Edit]:
    from shapediag_server.editing import branches, padding
    from shapediag_server.editing.spots import skip_inapplicable

    # Without the branch alone, torch would still guard on the amount of padding.
    if padding.is_at_branch(spot):
        yield from skip_inapplicable(padding.without_guards(spot))
    yield from skip_inapplicable(branches.as_check(spot))
    inner = branches.without_python_test(spot)
    for rewrite in (branches.one_way, branches.both_ways):
        yield from skip_inapplicable(rewrite(inner))


REPAIR = KnownRepair(
    help="write the branch with torch.cond or torch.where",
    applies_to=(*SPECIALIZATIONS, "recompile", "data_dependent", "runtime_assert"),
    edits=edits,
    examples=(
        Example("assert 0 < n < 9", "torch._check(0 < n)\ntorch._check(n < 9)"),
        Example("if n != 3:\n    raise ValueError('no')", "torch._check(n == 3, lambda: 'no')"),
        Example("if n:\n    x = pad(x, n)  # why\nreturn x", "x = pad(x, n)  # why\nreturn x"),
        Example("if n:  # why\n    x = pad(x, n)", "# why\nx = pad(x, n)"),
        Example("if n is not None and n.any():\n    x = g(x, n)", "if n is not None:\n    x = g(x, n)"),
        Example("if x.any():\n    return a\nreturn b", "return torch.where(x.any(), a, b)"),
        Example("if x.any():\n    n += 1", "n = torch.where(x.any(), n + 1, n)"),
    ),
)
