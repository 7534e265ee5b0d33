"""Other ways to call an operator, which ask less of a size."""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst

from shapediag_server.repairs.drafts import Edit
from shapediag_server.repairs.source import argument, method, only, positional, receiver, walk
from shapediag_server.repairs.spots import Spot

# Those that take numbers, and read a 0-d tensor themselves when they are given one.
_TAKE_NUMBERS = (
    "arange",
    "linspace",
    "zeros",
    "ones",
    "empty",
    "full",
    "narrow",
    "topk",
    "view",
    "reshape",
    "repeat",
    "expand",
)
_FACTORIES = ("empty", "new_empty", "empty_like", "zeros", "new_zeros", "zeros_like")


def without_out(spot: Spot) -> Iterator[Edit]:
    source, words = spot.source, "call it without out="
    for call in spot.nearby(cst.Call):
        if (out := argument(call, "out")) is None:
            continue
        plain = source.code(
            call.with_changes(
                args=[
                    each.with_changes(comma=cst.MaybeSentinel.DEFAULT)
                    for each in call.args
                    if each.value is not out
                ]
            )
        )
        made = source.definition(out) if isinstance(out, cst.Name) else None
        alone = isinstance(only(spot.statement), cst.Expr)
        if alone and made and method(made) in _FACTORIES:
            draft = spot.draft().replace(spot.statement, f"{source.code(out)} = {plain}")
            yield draft.splice(source.statement(made), []).edit(words)
        if alone and isinstance(out, (cst.Tuple, cst.List)):
            yield spot.draft().replace(spot.statement, f"{source.code(out)} = {plain}").edit(words)
        yield spot.draft().replace(call, f"{source.atom(out)}.copy_({plain})").edit(words)


def plain_flags(spot: Spot) -> Iterator[Edit]:
    """A comparison of sizes is symbolic, and an operator's flag must be True or False."""
    source = spot.source
    for call in spot.nearby(cst.Call)[:2]:
        for value in (each.value for each in call.args):
            if isinstance(source.resolved(value), (cst.Comparison, cst.BooleanOperation)):
                for text in (f"bool({source.code(value)})", f"True if {source.code(value)} else False"):
                    yield spot.draft().replace(value, text).edit(f"pass {source.code(value)} as a plain bool")


def explicit_items(spot: Spot) -> Iterator[Edit]:
    source = spot.source
    for call in (each for each in spot.nearby(cst.Call) if method(each) in _TAKE_NUMBERS):
        given = [each for each in positional(call) if isinstance(each, (cst.Name, cst.Subscript, cst.Call))]
        given = [
            each
            for each in given
            if not re.search(r"\.(shape|size|item|numel)\b", source.code(source.resolved(each)))
        ]
        for chosen in ([given] if given else []) + [[each] for each in given[:3]]:
            draft = spot.draft()
            for each in chosen:
                draft.replace(each, f"{source.atom(each)}.item()")
            yield draft.edit(f"read the numbers with .item() before {method(call)} gets them")


def derived_item(spot: Spot) -> Iterator[Edit]:
    for call in spot.nearby(cst.Call):
        if method(call) in ("item", "tolist") and (tensor := receiver(call)):
            yield (
                spot.draft()
                .replace(tensor, f"{spot.source.atom(tensor)}.clone()")
                .edit("read the number from a copy, which the graph makes")
            )


def reshaped(spot: Spot) -> Iterator[Edit]:
    source = spot.source
    for call in spot.own(cst.Call)[:1]:
        if isinstance(call.func, cst.Attribute) and method(call) in ("view", "view_as"):
            yield (
                spot.draft()
                .swap(call.func.attr, cst.Name(method(call).replace("view", "reshape")))
                .edit("use reshape in place of view")
            )
        if (
            method(call) in ("view", "reshape")
            and (tensor := receiver(call))
            and source.qualified(call) != "torch.reshape"
        ):
            yield (
                spot.draft()
                .replace(tensor, f"{source.atom(tensor)}.contiguous()")
                .edit("make the tensor contiguous first")
            )


def contiguous(spot: Spot) -> Iterator[Edit]:
    """Each argument in turn; the trial tells which is the tensor."""
    for call in spot.own(cst.Call)[:1]:
        values = [
            each.value for each in call.args if not each.star and not isinstance(each.value, cst.BaseNumber)
        ]
        for value in sorted(values, key=lambda each: spot.source.code(each) != spot.argument)[:3]:
            yield (
                spot.draft()
                .replace(value, f"{spot.source.atom(value)}.contiguous()")
                .edit(f"pass {spot.source.code(value)} contiguous")
            )


def stated_causality(spot: Spot) -> Iterator[Edit]:
    """torch's Transformer modules compare a mask with the causal one, unless they are told."""
    flags = {"mask": "is_causal", "src_mask": "src_is_causal", "tgt_mask": "tgt_is_causal"}
    for call in spot.own(cst.Call)[:1]:
        named = [
            flags[each.keyword.value] for each in call.args if each.keyword and each.keyword.value in flags
        ]
        for names in [named] if named else [["is_causal"], ["tgt_is_causal"]] * (len(positional(call)) > 1):
            draft = spot.draft()
            for name in names:
                # False has the mask used as it is, so it holds for any mask.
                draft.keyword(call, name, "False")
            yield draft.edit(f"pass {names[0]}=False, so that torch does not inspect the mask")


def symbolic_schema(spot: Spot) -> Iterator[Edit]:
    """The argument is the operator's name. The schema may be anywhere in the spot's file."""
    name = re.escape(re.split(r"::|\.", spot.argument.removesuffix(".default"))[-1])
    for string in walk(spot.source.module, cst.SimpleString):
        call = spot.source.above(string, cst.Call)
        context = spot.source.code(call) if call else ""
        if "->" in string.value and re.search(rf"\b{name}\b", context):
            arguments, arrow, results = string.value.partition("->")
            changed = re.sub(r"(?<=[(,\s])int(?=[\s\[?])", "SymInt", arguments) + arrow + results
            yield spot.draft().replace(string, changed).edit("declare the argument as SymInt in the schema")


def not_constexpr(spot: Spot) -> Iterator[Edit]:
    """The argument names the parameter in backticks."""
    for parameter in walk(spot.source.module, cst.Param):
        annotation = parameter.annotation
        if (
            annotation
            and f"`{parameter.name.value}`" in spot.argument
            and spot.source.code(annotation.annotation).endswith("constexpr")
        ):
            yield (
                spot.draft()
                .swap(parameter, parameter.with_changes(annotation=None))
                .edit(f"remove tl.constexpr from {parameter.name.value}")
            )


def unmarked(spot: Spot) -> Iterator[Edit]:
    """A mark that asks for a static size."""
    if any(method(each) == "mark_static" for each in spot.nearby(cst.Call)):
        yield spot.draft().splice(spot.statement, []).edit("remove mark_static")
