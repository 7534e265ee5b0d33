"""One statement as two, and work in place as work on a copy."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_server.editing import branches
from shapediag_server.editing.drafts import Edit
from shapediag_server.editing.source import argument, method, only, positional, receiver
from shapediag_server.repairs.general.values import Sampled

_BY_INDEX = "write to it through index tensors, and not slices"


def edits(sampled: Sampled) -> Iterator[Edit]:
    spot = sampled.spot
    for text, words in _forms(sampled):
        draft = spot.draft()
        text = text.replace("torch.", f"{draft.name('torch')}.") if "torch." in text else text
        yield draft.replace(spot.statement, text).edit(words)


def _forms(sampled: Sampled) -> Iterator[tuple[str, str]]:
    code, atom = sampled.spot.source.code, sampled.spot.source.atom
    match only(sampled.spot.statement):
        case cst.AugAssign(target=target, operator=operator, value=value):
            sign = code(operator).strip().removesuffix("=")
            if tensor_and_mask := _masked(sampled, target):
                tensor, mask = tensor_and_mask
                yield (
                    f"{tensor} = torch.where({mask}, {tensor} {sign} {atom(value)}, {tensor})",
                    "compute it with torch.where",
                )
            if indexed := _with_index_tensors(sampled, target):
                yield f"{indexed} {sign}= {code(value)}", _BY_INDEX
            yield (
                f"{code(target)} = {code(target)} {sign} {atom(value)}",
                "compute a new value, and then assign it",
            )
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Subscript() as target)], value=value):
            yield from _assignments(sampled, target, value)
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Tuple(elements=names))], value=value):
            if sampled.kind(value) == "tensor" and not any(
                isinstance(each, cst.StarredElement) for each in names
            ):
                for read in ("", ".item()"):
                    lines = (
                        f"{code(each.value)} = {atom(value)}[{at}]{read}" for at, each in enumerate(names)
                    )
                    yield "\n".join(lines), "take its elements one by one"
        case cst.Expr(value=cst.Call() as call):
            yield from _calls(sampled, call)
        case cst.Assert(test=test, msg=None) if len(parts := branches.conjuncts(code(test))) > 1:
            yield "\n".join(f"assert {each}" for each in parts), "assert each condition by itself"


def _masked(sampled: Sampled, target: cst.BaseExpression) -> tuple[str, str] | None:
    """For x[mask]: the tensor, and the mask as it broadcasts against that."""
    source = sampled.spot.source
    if not isinstance(target, cst.Subscript) or len(target.slice) != 1:
        return None
    mask = getattr(target.slice[0].slice, "value", None)
    ranks, value = (sampled.rank(target.value), sampled.rank(mask)), sampled.first(mask)
    if mask is None or ranks[0] is None or ranks[1] is None or not value or value.elements != "mask":
        return None
    more = ranks[0] - ranks[1]
    return source.code(target.value), f"{source.atom(mask)}[...{', None' * more}]" if more else source.code(
        mask
    )


def _assignments(
    sampled: Sampled, target: cst.Subscript, value: cst.BaseExpression
) -> Iterator[tuple[str, str]]:
    source, words = sampled.spot.source, "select with the mask, and not by indexing"
    new = source.code(value)
    if tensor_and_mask := _masked(sampled, target):
        tensor, mask = tensor_and_mask
        whole = new.replace(f"[{source.code(target.slice[0].slice)}]", "")
        if not sampled.rank(value):
            yield f"{tensor}.masked_fill_({mask}, {new})", words
        yield f"{tensor} = torch.where({mask}, {whole}, {tensor})", words
        yield f"{tensor}.masked_scatter_({mask}, {new})", words
    if indexed := _with_index_tensors(sampled, target):
        yield f"{indexed} = {new}", _BY_INDEX
    parts = [each.slice for each in target.slice]
    cuts = [at for at, each in enumerate(parts) if source.code(each).strip() != ":"]
    if len(cuts) == 1 and isinstance(cut := parts[cuts[0]], cst.Slice) and sampled.rank(value):
        tensor, at = source.atom(target.value), cuts[0]
        start, length = source.code(cut.lower) if cut.lower else "0", f"{source.atom(value)}.shape[{at}]"
        index = f"torch.arange({length}, device={tensor}.device)"
        index += f" * {source.atom(cut.step)}" if cut.step else ""
        index += f" + {source.atom(cut.lower)}" if cut.lower else ""
        if not cut.step:
            yield f"{tensor}.narrow({at}, {start}, {length}).copy_({new})", "write to it through narrow"
        yield f"{tensor}.index_copy_({at}, {index}, {new})", "write to it with index_copy_"


def _with_index_tensors(sampled: Sampled, target: cst.BaseExpression) -> str:
    """For x[a:b, :c], whose slices are next to each other and have ends. Empty for any other target."""
    source, parts = sampled.spot.source, [each.slice for each in getattr(target, "slice", ())]
    cuts = [at for at, each in enumerate(parts) if isinstance(each, cst.Slice) and each.upper]
    if not isinstance(target, cst.Subscript) or not cuts or cuts[-1] - cuts[0] >= len(cuts):
        return ""
    tensor, texts = source.atom(target.value), [source.code(each).strip() for each in parts]
    for at in cuts:
        cut = parts[at]
        bounds = [source.code(each) if each else "0" for each in (cut.lower, cut.upper, cut.step)]
        given = bounds if cut.step else bounds[:2] if cut.lower else bounds[1:2]
        texts[at] = f"torch.arange({', '.join(given)}, device={tensor}.device)"
        texts[at] += f"[:{', None' * (cuts[-1] - at)}]" * (at != cuts[-1])
    return f"{tensor}[{', '.join(texts)}]"


def _calls(sampled: Sampled, call: cst.Call) -> Iterator[tuple[str, str]]:
    source, name, tensor = sampled.spot.source, method(call), receiver(call)

    def arguments(without: cst.BaseExpression | None = None) -> str:
        plain = (
            each.with_changes(comma=cst.MaybeSentinel.DEFAULT)
            for each in call.args
            if each.value is not without
        )
        return ", ".join(source.code(each).strip() for each in plain)

    if source.qualified(call) == "torch._check":
        if len(parts := branches.conjuncts(source.code(positional(call)[0]))) > 1:
            yield "\n".join(f"torch._check({each})" for each in parts), "check each condition by itself"
    elif out := argument(call, "out"):
        yield f"{source.code(out)} = {source.code(call.func)}({arguments(out)})", "call it without out="
    elif name.endswith("_") and not name.endswith("__") and isinstance(tensor, cst.Name):
        yield (
            f"{tensor.value} = {tensor.value}.{name[:-1]}({arguments()})",
            f"use {name[:-1]}, which makes a copy",
        )
