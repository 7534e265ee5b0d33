"""The same value in another form: a tensor as a number, a contiguous copy, a plain bool, and a flag that is stated."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_server.editing.drafts import Edit
from shapediag_server.editing.patterns import Part
from shapediag_server.editing.source import argument, method, names_in, only, walk
from shapediag_server.repairs.general.spellings import rewritten
from shapediag_server.repairs.general.values import Sampled

# torch compiles at most 8 graphs for a function.
_MOST_VALUES = 8
_ARITHMETIC = (cst.BinaryOperation, cst.Comparison, cst.ComparisonTarget)


def edits(sampled: Sampled) -> Iterator[Edit]:
    source, operands = sampled.spot.source, _operands(sampled)
    values = {each: sampled.first(each) for each in operands if sampled.rank(each) == 0}
    scalars = [each for each, value in values.items() if value and value.elements != "float"]
    for chosen in [scalars] * (len(scalars) > 1) + [[each] for each in scalars]:
        draft = sampled.spot.draft()
        for each in chosen:
            draft.replace(each, f"{source.atom(each)}.item()")
        yield draft.edit(f"read {' and '.join(map(source.code, chosen))} with .item()")
    for node in operands:
        for template in _forms(sampled, node):
            yield rewritten(sampled, node, template, {"X": Part(source.code(node), node)})
    for call in sampled.spot.nearby(cst.Call):
        yield from _with_flags(sampled, call)


def copies(sampled: Sampled) -> Iterator[Edit]:
    """Of the statement's value. Compiled code may lay it out otherwise than eager mode, or take it for a view."""
    source, statement = sampled.spot.source, only(sampled.spot.statement)
    for node in (
        each for each in _operands(sampled) if source.parent(each) is statement and sampled.rank(each)
    ):
        for template in (
            ("X.contiguous()", "X.clone()") if method(node) not in ("contiguous", "clone") else ()
        ):
            yield rewritten(sampled, node, template, {"X": Part(source.code(node), node)})


def _operands(sampled: Sampled) -> list[cst.BaseExpression]:
    """What is passed, indexed with, computed with, assigned or returned."""
    source, users = sampled.spot.source, (cst.Arg, cst.Index, cst.Slice, cst.Element, cst.Assign, cst.Return)
    return [
        node
        for node in sampled.spot.nearby(cst.BaseExpression)
        if isinstance(parent := source.parent(node), (*users, *_ARITHMETIC))
        and getattr(parent, "keyword", None) is not node
        and not isinstance(node, cst.BaseNumber)
        and sampled.kind(node)
    ]


def _forms(sampled: Sampled, node: cst.BaseExpression) -> Iterator[str]:
    source, seen = sampled.spot.source, [value for value, _ in sampled.seen(node)]
    parent, kind = source.parent(node), sampled.kind(node)
    if kind == "tensor" and not all(value.is_contiguous for value in seen):
        yield "X.contiguous()"
    if (
        kind == "bool"
        and isinstance(parent, cst.Arg)
        and isinstance(source.resolved(node), (cst.Comparison, cst.BooleanOperation))
    ):
        yield from ("bool(X)", "True if X else False")
    if kind == "int" and isinstance(parent, (cst.Arg, cst.Index)) and (count := _few_values(sampled, node)):
        yield " else ".join([*(f"{each} if X == {each}" for each in range(count - 1)), str(count - 1)])
    # Only where a tensor takes it, which a size would not.
    if kind in ("int", "float") and names_in(node) and _meets_tensor(sampled, node):
        yield "torch.full((), X)"
    if kind == "int" and isinstance(parent, cst.Assign) and names_in(node) and not any(walk(node, cst.Call)):
        yield "torch.scalar_tensor(X, dtype=torch.float64)"


def _few_values(sampled: Sampled, node: cst.BaseExpression) -> int:
    """How many a remainder can have, if a graph for each is affordable. Else 0."""
    match sampled.spot.source.resolved(node):
        case cst.BinaryOperation(operator=cst.Modulo(), right=cst.Integer() as divisor):
            return divisor.evaluated_value if 1 < divisor.evaluated_value <= _MOST_VALUES else 0
    return 0


def _meets_tensor(sampled: Sampled, node: cst.BaseExpression) -> bool:
    source = sampled.spot.source
    parent = source.parent(node)
    if isinstance(parent, cst.Arg):
        call = source.parent(parent)
        takes_value = sampled.kind(node) == "float" or source.qualified(call or node).startswith("torch.ops.")
        return takes_value and sampled.kind(call) == "tensor"
    whole = source.parent(parent) if isinstance(parent, cst.ComparisonTarget) else parent
    return isinstance(parent, _ARITHMETIC) and sampled.kind(whole) == "tensor"


def _with_flags(sampled: Sampled, call: cst.Call) -> Iterator[Edit]:
    """Where a flag is left out, torch works it out from the data."""
    function = sampled.first(call.func)
    for flag in function.flags if function else ():
        # True would be a promise about every later call.
        if argument(call, flag) is None:
            yield (
                sampled.spot.draft()
                .keyword(call, flag, "False")
                .edit(f"pass {flag}=False, so that torch assumes nothing")
            )
