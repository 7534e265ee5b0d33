"""A slice as narrow, as index_select, and with its bounds worked out. Each asks other questions of a size."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_server.editing.drafts import Edit
from shapediag_server.repairs.general.spellings import rewritten
from shapediag_server.repairs.general.values import Sampled


def edits(sampled: Sampled) -> Iterator[Edit]:
    source = sampled.spot.source
    for node in sampled.spot.nearby(cst.Subscript):
        is_read = getattr(source.parent(node), "target", None) is not node
        if (
            is_read
            and sampled.kind(node.value) in ("tensor", "")
            and (sampled.samples or sampled.spot.node is node)
        ):
            for cuts in _choices(sampled, node):
                yield from (rewritten(sampled, node, each) for each in _forms(sampled, node, cuts))


def _choices(sampled: Sampled, node: cst.Subscript) -> list[list[int]]:
    """The position of each slice that has a bound or a step, and then those of all."""
    cuts = [
        at
        for at, each in enumerate(node.slice)
        if isinstance(each.slice, cst.Slice) and sampled.spot.source.code(each.slice).strip() != ":"
    ]
    return [[each] for each in cuts] + [cuts] * (len(cuts) > 1)


def _forms(sampled: Sampled, node: cst.Subscript, cuts: list[int]) -> Iterator[str]:
    source = sampled.spot.source
    rest = [":" if at in cuts else source.code(each.slice).strip() for at, each in enumerate(node.slice)]
    after = "" if set(rest) <= {":", "..."} else f"[{', '.join(rest)}]"
    # Python clamps a bound to the size. The second form leaves that out, for a bound that always lies within.
    for clamps in (True, False):
        for calls in zip(*(_calls(sampled, node, at, clamps) for at in cuts), strict=True):
            if all(calls):
                yield source.atom(node.value) + "".join(calls) + after


def _calls(sampled: Sampled, node: cst.Subscript, position: int, clamps: bool) -> tuple[str, str]:
    """One slice as narrow, unless it has a step, and as index_select."""
    source, cut = sampled.spot.source, node.slice[position].slice
    assert isinstance(cut, cst.Slice)
    parts = [source.code(each.slice).strip() for each in node.slice]
    used = [each for each in parts[:position] if each != "None"]
    dimension = len(used) if "..." not in used else -sum(each != "None" for each in parts[position:])
    tensor = source.atom(node.value)
    size, step = f"{tensor}.shape[{dimension}]", source.code(cut.step) if cut.step else ""
    start, stop = (_bound(sampled, each, size, clamps) for each in (cut.lower, cut.upper))
    start, stop = start or "0", stop or size
    bounds = ", ".join(filter(None, [start * (start != "0" or bool(step)), stop, step]))
    length = stop if start == "0" else f"{stop} - ({start})" if " " in start else f"{stop} - {start}"
    return (
        "" if step else f".narrow({dimension}, {start}, {length})",
        f".index_select({dimension}, torch.arange({bounds}, device={tensor}.device))",
    )


def _bound(sampled: Sampled, node: cst.BaseExpression | None, size: str, clamps: bool) -> str:
    source = sampled.spot.source
    if node is None:
        return ""
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Minus):
        text = f"{size} - {source.atom(node.expression)}"
        return f"torch.sym_max({text}, 0)" if clamps else text
    text = source.code(node) + ".item()" * (sampled.kind(node) == "tensor")
    return f"torch.sym_min({size}, {text})" if clamps else text
