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
            for position in range(len(node.slice)):
                yield from (rewritten(sampled, node, each) for each in _forms(sampled, node, position))


def _forms(sampled: Sampled, node: cst.Subscript, position: int) -> Iterator[str]:
    source, cut = sampled.spot.source, node.slice[position].slice
    parts = [source.code(each.slice).strip() for each in node.slice]
    if not isinstance(cut, cst.Slice) or parts[position] == ":":
        return
    used = [each for each in parts[:position] if each != "None"]
    dimension = len(used) if "..." not in used else -sum(each != "None" for each in parts[position:])
    tensor = source.atom(node.value)
    size = f"{tensor}.shape[{dimension}]"
    rest = [*parts[:position], ":", *parts[position + 1 :]]
    after = "" if set(rest) <= {":", "..."} else f"[{', '.join(rest)}]"
    step = source.code(cut.step) if cut.step else ""
    # Python clamps a bound to the size. The second form leaves that out, for a bound that always lies within.
    for clamps in (True, False):
        start, stop = (_bound(sampled, each, size, clamps) for each in (cut.lower, cut.upper))
        start, stop = start or "0", stop or size
        bounds = ", ".join(filter(None, [start * (start != "0" or bool(step)), stop, step]))
        if not step:
            length = stop if start == "0" else f"{stop} - ({start})" if " " in start else f"{stop} - {start}"
            yield f"{tensor}.narrow({dimension}, {start}, {length}){after}"
        yield f"{tensor}.index_select({dimension}, torch.arange({bounds}, device={tensor}.device)){after}"


def _bound(sampled: Sampled, node: cst.BaseExpression | None, size: str, clamps: bool) -> str:
    source = sampled.spot.source
    if node is None:
        return ""
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Minus):
        text = f"{size} - {source.atom(node.expression)}"
        return f"torch.sym_max({text}, 0)" if clamps else text
    text = source.code(node) + ".item()" * (sampled.kind(node) == "tensor")
    return f"torch.sym_min({size}, {text})" if clamps else text
