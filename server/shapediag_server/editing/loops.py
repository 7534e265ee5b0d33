"""Python loops whose length is a size, or depends on data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import libcst as cst

from shapediag_server.editing.drafts import Draft, Edit, Unfit, expression, fitted
from shapediag_server.editing.source import (
    Source,
    argument,
    method,
    names_in,
    only,
    positional,
    receiver,
    walk,
)
from shapediag_server.editing.spots import Spot

_VECTORIZED = "replace the loop with one call of torch.vmap"
_SPLITTING = ("split", "chunk", "tensor_split")


@dataclass(frozen=True)
class _Loop:
    # A For, or a comprehension.
    node: cst.CSTNode
    target: cst.BaseExpression
    over: cst.BaseExpression


def _loop_at(spot: Spot) -> _Loop | None:
    around = spot.source.above(spot.node, cst.BaseSimpleComp)
    for each in filter(None, (around, *spot.nearby(cst.BaseSimpleComp)[:1])):
        if not each.for_in.ifs and not each.for_in.inner_for_in:
            return _Loop(each, each.for_in.target, each.for_in.iter)
    loop = spot.statement
    return _Loop(loop, loop.target, loop.iter) if isinstance(loop, cst.For) and not loop.orelse else None


def vectorized(spot: Spot) -> Iterator[Edit]:
    """For a loop that computes one value for each row, and then stacks, joins, adds or stores them."""
    if (loop := _loop_at(spot)) is None:
        return
    source, draft = spot.source, spot.draft()
    if isinstance(loop.node, cst.BaseSimpleComp):
        rows = _mapped(draft, loop, loop.node.elt)
        holder = source.parent(loop.node)
        if isinstance(holder, cst.Assign):
            draft.replace(loop.node, rows)
            _gather_uses(draft, source.code(holder.targets[0].target), holder)
        else:
            _gather(draft, loop.node, rows)
        yield draft.edit(_VECTORIZED)
        return
    assert isinstance(loop.node, cst.For)
    *steps, last = [only(each) for each in loop.node.body.body]
    local: dict[str, str] = {}
    for step in steps:
        if not (isinstance(step, cst.Assign) and isinstance(name := step.targets[0].target, cst.Name)):
            return
        local[name.value] = _substituted(source, step.value, local)

    def rows_of(value: cst.BaseExpression) -> str:
        return _mapped(draft, loop, expression(_substituted(source, value, local)))

    match last:
        case _ if appended := _appended(last):
            draft.replace(loop.node, f"{appended[0].value} = {rows_of(appended[1])}")
            _gather_uses(draft, appended[0].value, loop.node)
            _remove_empty_list(draft, appended[0])
        case cst.AugAssign(target=cst.Name(value=total), operator=cst.AddAssign(), value=value):
            draft.replace(loop.node, f"{total} = {total} + {rows_of(value)}.sum(0)")
        case cst.Assign(
            targets=[cst.AssignTarget(target=cst.Name(value=total))],
            value=cst.BinaryOperation(left=cst.Name(value=same), operator=cst.Add(), right=value),
        ) if same == total:
            draft.replace(loop.node, f"{total} = {total} + {rows_of(value)}.sum(0)")
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Subscript() as place)], value=value):
            if (dimension := _indexed_dimension(source, place, source.code(loop.target))) is None:
                return
            moved = f".movedim(0, {dimension})" * bool(dimension)
            draft.replace(loop.node, f"{source.code(place.value)}[...] = {rows_of(value)}{moved}")
        case _:
            return
    yield draft.edit(_VECTORIZED)


def _mapped(draft: Draft, loop: _Loop, value: cst.BaseExpression) -> str:
    """The value for every turn of the loop, along dimension 0."""
    source, over = draft.source, loop.over
    variables = [each.value for each in names_in(loop.target)]
    inputs: dict[str, tuple[str, int]] = {}
    if isinstance(over, cst.Call) and source.qualified(over) == "range" and len(over.args) == 1:
        slices = _Slices(source, variables[0], loop.node)
        found = value.visit(slices)
        assert isinstance(found, cst.BaseExpression)
        value, inputs = found, slices.inputs
        if variables[0] in (each.value for each in names_in(value)):
            inputs[variables[0]] = f"{draft.name('torch.arange')}({source.code(over.args[0].value)})", 0
    else:
        zipped = (
            positional(over) if isinstance(over, cst.Call) and source.qualified(over) == "zip" else [over]
        )
        if len(zipped) != len(variables):
            raise Unfit
        inputs = {name: _rows(source, each) for name, each in zip(variables, zipped, strict=True)}
    if not inputs:
        raise Unfit
    tensors, dimensions = zip(*inputs.values(), strict=True)
    in_dims = f", in_dims={dimensions if len(set(dimensions)) > 1 else dimensions[0]}" * any(dimensions)
    function = f"lambda {', '.join(inputs)}: {source.code(value)}"
    return f"{draft.name('torch.vmap')}({function}{in_dims})({', '.join(tensors)})"


def _rows(source: Source, over: cst.BaseExpression) -> tuple[str, int]:
    if not (isinstance(over, cst.Call) and method(over) == "unbind" and (tensor := receiver(over))):
        return source.code(over), 0
    is_function = source.qualified(over) == "torch.unbind"
    dimension = argument(over, "dim", int(is_function))
    return source.code(positional(over)[0] if is_function else tensor), _literal(source, dimension)


class _Slices(cst.CSTTransformer):
    """Makes an input of each tensor that is indexed by the loop's variable."""

    def __init__(self, source: Source, index: str, near: cst.CSTNode) -> None:
        super().__init__()
        self._source, self._index, self._near = source, index, near
        self.inputs: dict[str, tuple[str, int]] = {}

    def leave_Subscript(
        self, original_node: cst.Subscript, updated_node: cst.Subscript
    ) -> cst.BaseExpression:
        source = self._source
        if (dimension := _indexed_dimension(source, updated_node, self._index)) is None:
            return updated_node
        tensor = source.code(updated_node.value)
        name = source.unused_name(
            f"{tensor.rpartition('.')[2] if tensor.replace('.', '').isidentifier() else 'row'}_{self._index}",
            self._near,
        )
        if self.inputs.setdefault(name, (tensor, dimension)) != (tensor, dimension):
            raise Unfit
        return cst.Name(name)


def _indexed_dimension(source: Source, node: cst.Subscript, index: str) -> int | None:
    """For x[i], x[:, i] and x[..., i]."""
    parts = [source.code(each.slice) for each in node.slice]
    if parts.count(index) != 1 or not set(parts) <= {index, ":", "..."}:
        return None
    at = parts.index(index)
    return at - len(parts) if "..." in parts[:at] else at


def _gather_uses(draft: Draft, name: str, after: cst.CSTNode) -> None:
    source = draft.source
    uses = [
        each
        for each in names_in(source.scope(after))
        if each.value == name and source.span(each).start.line > source.span(after).end.line
    ]
    if not uses:
        raise Unfit
    _gather(draft, uses[0], name)


def _gather(draft: Draft, items: cst.CSTNode, rows: str) -> None:
    """Rewrite the call that takes the list, for a tensor of its rows."""
    source = draft.source
    call = source.above(source.parent(items) or items, cst.Call)
    if call is None or next(iter(positional(call)), None) is not items:
        raise Unfit
    name = source.qualified(call)
    dimension = _literal(source, argument(call, "dim", 1)) if name != "sum" else 0
    moved = rows + f".movedim(0, {dimension})" * bool(dimension)
    joined = (
        rows + f".movedim(0, {dimension - 1}).flatten({dimension - 1}, {dimension})"
        if dimension < 0
        else f"{moved}.flatten({dimension}, {dimension + 1})"
    )
    forms = {"torch.stack": moved, "torch.tensor": rows, "torch.cat": joined, "sum": f"{rows}.sum(0)"}
    if name not in forms:
        raise Unfit
    draft.replace(call, forms[name])


def _literal(source: Source, node: cst.BaseExpression | None) -> int:
    try:
        return int(source.code(node)) if node else 0
    except ValueError:
        raise Unfit from None


def _substituted(source: Source, value: cst.BaseExpression, local: Mapping[str, str]) -> str:
    uses = {
        each: fitted(expression(local[each.value]), each, source.parent(each))
        for each in names_in(value)
        if each.value in local
    }

    class Substituting(cst.CSTTransformer):
        def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
            return uses.get(original_node, updated_node)

    found = value.visit(Substituting())
    assert isinstance(found, cst.BaseExpression)
    return source.code(found)


def one_piece(spot: Spot) -> Iterator[Edit]:
    """For work that is done in chunks only to save memory."""
    source, words = spot.source, "do the work in one piece, which takes more memory than chunks"
    for call in spot.nearby(cst.Call):
        if method(call) in _SPLITTING and (tensor := receiver(call)):
            whole = positional(call)[0] if source.qualified(call).startswith("torch.") else tensor
            yield spot.draft().replace(call, f"[{source.code(whole)}]").edit(words)
    if (
        (loop := _loop_at(spot))
        and isinstance(over := loop.over, cst.Call)
        and source.qualified(over) == "range"
        and len(over.args) == 3
    ):
        (start, end, step), index = map(source.code, positional(over)), source.code(loop.target)
        draft = spot.draft().replace(over, f"[{start}]")
        ends = [
            each
            for each in walk(loop.node, cst.BinaryOperation)
            if source.code(each) in (f"{index} + {step}", f"{index}+{step}")
        ]
        for each in ends:
            draft.replace(each, end)
        if ends:
            yield draft.edit(words)


def every_candidate(spot: Spot) -> Iterator[Edit]:
    """For a loop over the indices that data selects, whose body does nothing for the others."""
    if (loop := _loop_at(spot)) is None:
        return
    source, selection = spot.source, spot.source.resolved(loop.over)
    for call in (
        each for each in walk(selection, cst.Call) if method(each) in ("nonzero", "where", "argwhere")
    ):
        flags = (
            positional(call)[0]
            if source.qualified(call).startswith("torch.") and call.args
            else receiver(call)
        )
        indices = f"range({source.atom(flags)}.shape[0])" if flags else ""
        text = f"[[index] for index in {indices}]" if call is selection else indices
        yield (
            spot.draft()
            .replace(selection, text)
            .edit("loop over every candidate, not only over those that the data selects")
        )


def first_turn(spot: Spot) -> Iterator[Edit]:
    """For a loop over a tensor's rows that reads only their sizes, so that every turn gives the same."""
    source, loop = spot.source, _loop_at(spot)
    if (
        loop is None
        or not isinstance(loop.over, (cst.Name, cst.Attribute))
        or not isinstance(loop.target, cst.Name)
    ):
        return
    reads = [
        each for each in names_in(loop.node) if each.value == loop.target.value and each is not loop.target
    ]
    asked = {getattr(getattr(source.parent(each), "attr", None), "value", "") for each in reads}
    stacks = [
        each
        for each in walk(source.scope(loop.node), cst.Call)
        if source.qualified(each) == "torch.stack" and len(each.args) == 1
        if source.span(each).end.line >= source.span(loop.node).start.line
    ]
    if asked <= {"shape", "size", "dtype", "device", "ndim"} and stacks:
        rows, draft = source.code(loop.over), spot.draft()
        inner = source.code(stacks[0].deep_replace(loop.over, expression(f"{rows}[:1]")))
        draft.replace(loop.over, f"{rows}[:1]")
        draft.replace(stacks[0], f"{inner}.repeat_interleave({rows}.shape[0], 0)")
        yield draft.edit("make one turn of the loop, and repeat its result")


def scanned(spot: Spot) -> Iterator[Edit]:
    """For a loop over a tensor's rows that carries variables from turn to turn, and may collect one value of each."""
    source, draft, loop = spot.source, spot.draft(), _loop_at(spot)
    if loop is None or not isinstance(node := loop.node, cst.For) or not isinstance(loop.target, cst.Name):
        return
    steps = [only(each) for each in node.body.body]
    collected = next(filter(None, map(_appended, steps[-1:])), None)
    steps = steps[:-1] if collected else steps
    if not all(isinstance(each, cst.Assign) for each in steps):
        return
    assigned = [name for step in steps for each in walk(step, cst.AssignTarget) for name in names_in(each)]  # type: ignore[arg-type]
    earlier = {
        each.value
        for each in names_in(source.scope(node))
        if source.span(each).end.line < source.span(node).start.line
    }
    if not (carried := list(dict.fromkeys(each.value for each in assigned if each.value in earlier))):
        return
    variable, code = loop.target.value, [source.code(each).strip() for each in steps]  # type: ignore[arg-type]
    result = source.code(collected[1]) if collected else ""
    if isinstance(loop.over, cst.Call) and source.qualified(loop.over) == "range":
        slices = _Slices(source, variable, node)
        code = [source.code(each.visit(slices)).strip() for each in steps]  # type: ignore[arg-type,union-attr]
        if len(slices.inputs) != 1 or len(loop.over.args) != 1:
            return
        ((variable, (tensor, dimension)),) = slices.inputs.items()
    else:
        tensor, dimension = _rows(source, loop.over)
    name, state = source.unused_name("turn", node), ", ".join(carried)
    if len(carried) > 1:
        code.insert(0, f"{state} = carried")
    parameter, state = ("carried", f"({state})") if len(carried) > 1 else (state, state)
    # scan refuses a result that is also carried.
    code.append(f"return {state}, {f'{result}.clone()' if result in carried else result or '[]'}")
    scan = draft.name("torch._higher_order_ops.scan")
    rows = tensor + f".movedim({dimension}, 0)" * bool(dimension)
    lines = [f"def {name}({parameter}, {variable}):", *(f"    {each}" for each in code), ""]
    lines.append(f"{state}, {collected[0].value if collected else '_'} = {scan}({name}, {state}, {rows})")
    draft.replace(node, "\n".join(lines))
    if collected:
        _gather_uses(draft, collected[0].value, node)
        _remove_empty_list(draft, collected[0])
    yield draft.edit("replace the loop with torch's scan")


def _appended(statement: cst.BaseSmallStatement | None) -> tuple[cst.Name, cst.BaseExpression] | None:
    """The list and the item."""
    match statement:
        case cst.Expr(
            value=cst.Call(
                func=cst.Attribute(value=cst.Name() as items, attr=cst.Name(value="append")), args=[item]
            )
        ):
            return items, item.value
    return None


def _remove_empty_list(draft: Draft, items: cst.Name) -> None:
    source = draft.source
    if isinstance(empty := source.definition(items), cst.List) and only(
        source.statement(empty)
    ) is source.parent(empty):
        draft.splice(source.statement(empty), [])
