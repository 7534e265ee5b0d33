"""A Python loop that carries tensors from one iteration to the next, as torch's scan."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import libcst as cst

from shapediag_server.editing import loop_parts
from shapediag_server.editing.drafts import Draft, Edit, Unfit
from shapediag_server.editing.source import Source, names_in, only, walk
from shapediag_server.editing.spots import Spot

_LEAVING = (cst.Break, cst.Continue, cst.Return, cst.Yield)


class _Output(NamedTuple):
    """What each iteration appends to a list, or stores in a row of a tensor."""

    holder: cst.BaseExpression
    value: cst.BaseExpression
    # None for a list.
    dimension: int | None


def scanned(spot: Spot) -> Iterator[Edit]:
    loop = loop_parts.loop_at(spot)
    if loop is None or not isinstance(loop.node, cst.For):
        return
    if not any(isinstance(each, _LEAVING) for each in walk(loop.node, cst.CSTNode)):
        for copies, keeps_loop in ((False, False), (True, False), (True, True)):
            yield _scanned(spot.draft(), loop, loop.node, copies, keeps_loop)


def _scanned(draft: Draft, loop: loop_parts.Loop, node: cst.For, copies: bool, keeps_loop: bool) -> Edit:
    """scan refuses tensors that share memory, and in eager mode it compiles its function."""
    source, carried = draft.source, _carried(draft.source, node)
    outputs, statements = dict[str, _Output](), list[cst.CSTNode]()
    for statement in node.body.body:
        if output := _output(source, statement, source.code(names_in(loop.target)[0])):
            name = source.unused_name(f"{source.code(output.holder).rpartition('.')[2]}_row", node)
            outputs[name] = output
            is_shared = copies or source.code(output.value) in carried
            value = f"{source.atom(output.value)}.clone()" if is_shared else source.code(output.value)
            statement = cst.parse_statement(f"{name} = {value}")
        elif isinstance(update := only(statement), cst.AugAssign) and source.code(update.target) in carried:
            # scan refuses a function that changes its arguments.
            name, sign = source.code(update.target), source.code(update.operator).strip().removesuffix("=")
            statement = cst.parse_statement(f"{name} = {name} {sign} {source.atom(update.value)}")
        statements.append(statement)
    if any(_reads(line, each.holder) for line in statements for each in outputs.values()):
        raise Unfit
    body, inputs = loop_parts.row_inputs(draft, loop, statements)
    if not carried:
        raise Unfit
    lines = [source.code(each).strip("\n") for each in body]
    parameters: list[str] = []
    for whole, names in (("rows", list(inputs)), ("carried", carried)):
        parameters.insert(0, names[0] if len(names) == 1 else source.unused_name(whole, node))
        lines[:0] = [f"{', '.join(names)} = {parameters[0]}"] * (len(names) > 1)
    state = _packed([f"{each}.clone()" for each in carried] if copies else carried)
    lines.append(f"return {state}, {_packed(list(outputs)) or '[]'}")
    step, scan = source.unused_name("step", node), draft.name("torch._higher_order_ops.scan")
    rows = _packed([tensor + f".movedim({at}, 0)" * bool(at) for tensor, at in inputs.values()])
    given = parameters[1] if len(inputs) > 1 else rows
    results = [
        source.code(each.holder) if each.dimension is None else f"{name}s" for name, each in outputs.items()
    ]
    text = [
        f"def {step}({', '.join(parameters)}):",
        textwrap.indent("\n".join(lines), source.module.default_indent),
        *[f"{parameters[1]} = {rows}"] * (len(inputs) > 1),
        f"{_packed(carried)}, {_packed(results) or '_'} = {scan}({step}, {state}, {given})",
    ]
    eager = [source.code(node.with_changes(leading_lines=())).strip("\n")]
    for result, (holder, _, dimension) in zip(results, outputs.values(), strict=True):
        if dimension is not None:
            moved = f".movedim(0, {dimension})" * bool(dimension)
            text.append(f"{source.code(holder)}[...] = {result}{moved}")
        elif isinstance(holder, cst.Name):
            loop_parts.gather_uses(draft, holder.value, node)
            eager.append(f"{result} = {draft.name('torch.stack')}({result})")
            if not keeps_loop:
                loop_parts.remove_empty_list(draft, holder)
    if not keeps_loop:
        return draft.replace(node, "\n".join(text)).edit("replace the loop with torch's scan")
    sides = [textwrap.indent("\n".join(each), source.module.default_indent) for each in (text, eager)]
    both = f"if {draft.name('torch.compiler.is_compiling')}():\n{sides[0]}\nelse:\n{sides[1]}"
    return draft.replace(node, both).edit("use torch's scan in place of the loop while tracing")


def _output(source: Source, statement: cst.CSTNode, index: str) -> _Output | None:
    if item := loop_parts.appended(only(statement)):
        return _Output(*item, None)
    match only(statement):
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Subscript() as place)], value=value):
            if (dimension := loop_parts.indexed_dimension(source, place, index)) is None:
                raise Unfit
            return _Output(place.value, value, dimension)
    return None


def _reads(statement: cst.CSTNode, holder: cst.BaseExpression) -> bool:
    """Its contents, which scan gives only at the end."""
    described = [
        each.value for each in walk(statement, cst.Attribute) if each.attr.value in loop_parts.METADATA
    ]
    return any(
        each.deep_equals(holder) and each not in described for each in walk(statement, cst.BaseExpression)
    )


def _carried(source: Source, loop: cst.For) -> list[str]:
    """The variables that it assigns, and that a later iteration or the code after it reads."""
    span, scope = source.span(loop), source.scope(loop)
    later = [each for each in walk(scope, cst.BaseStatement) if source.span(each).start.line > span.end.line]
    before = {each.value for each in names_in(scope) if source.span(each).end.line < span.start.line}
    needed = _read_first(source, list(walk(loop.body, cst.BaseStatement))) | _read_first(source, later)
    targets = (
        each.target
        for each in walk(loop.body, cst.CSTNode)
        if isinstance(each, (cst.AssignTarget, cst.AugAssign))
    )
    assigned = dict.fromkeys(name.value for each in targets for name in _variables(each))
    return [each for each in assigned if each in before and each in needed]


def _read_first(source: Source, statements: Sequence[cst.BaseStatement]) -> set[str]:
    """The variables that are read before they are assigned."""
    read, assigned = set[str](), set[str]()
    for statement in statements:
        written = [
            name for each in source.head(statement, cst.AssignTarget) for name in _variables(each.target)
        ]
        read |= {each.value for each in source.head(statement, cst.Name) if each not in written} - assigned
        assigned |= {each.value for each in written}
    return read


def _variables(target: cst.BaseExpression) -> list[cst.Name]:
    if isinstance(target, (cst.Tuple, cst.List)):
        return [name for each in target.elements for name in _variables(each.value)]
    return [target] if isinstance(target, cst.Name) else []


def _packed(codes: Sequence[str]) -> str:
    return f"({', '.join(codes)})" if len(codes) > 1 else "".join(codes)
