"""Walking the traced graph back from an operator: where a size, or a tensor's data, came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.torchtext import operators, sources, symbols

_MAX_STEPS = 5000


class Size(NamedTuple):
    """One number of an operator's result: a dimension of it, or the scalar itself."""

    operator: int
    expr: Expr
    # None for a scalar.
    dimension: int | None
    rank: int = 0

    @property
    def from_end(self) -> int:
        """Its place counted from the last dimension, as broadcasting aligns them."""
        return self.rank - (self.dimension or 0)


def sizes_of(trace: Trace, operator: int) -> Iterator[Size]:
    for value in trace.result(operator):
        if value.scalar:
            yield Size(operator, trace.expr(value.scalar), None)
        for dimension, size in enumerate(value.sizes):
            yield Size(operator, trace.expr(size), dimension, len(value.sizes))


def operands(trace: Trace, operator: int) -> list[int]:
    return [each.operator for each in trace.operator(operator).operands if 0 < each.operator < operator]


def upstream(trace: Trace, operator: int) -> set[int]:
    """The operators whose results reach this one."""
    found, pending = set[int](), [operator]
    while pending and len(found) < _MAX_STEPS:
        new = set(operands(trace, pending.pop())) - found
        found |= new
        pending += new
    return found


def operand_sizes(trace: Trace, operator: int) -> list[Size]:
    return [size for operand in operands(trace, operator) for size in sizes_of(trace, operand)]


def size_origin(trace: Trace, size: Size, same: Callable[[Expr], bool]) -> Size:
    """Follow a size back through operators that only pass it on, to the one that made it.

    `same` says whether an operand's size is this size.
    """
    for _ in range(_MAX_STEPS):
        passed = [each for each in operand_sizes(trace, size.operator) if same(each.expr)]
        if not passed:
            break

        def likeness(candidate: Size, size: Size = size) -> tuple[bool, bool, bool]:
            aligned = candidate.dimension is not None and size.dimension is not None
            from_end = aligned and candidate.from_end == size.from_end
            return candidate.expr is size.expr, candidate.dimension == size.dimension, from_end

        size = max(passed, key=likeness)
    return size


def is_input(trace: Trace, operator: int) -> bool:
    return trace.operator(operator).name == "input"


def is_weight(trace: Trace, operator: int) -> bool:
    """Whether it is a parameter, a buffer or another tensor that the model holds."""
    row = trace.operator(operator)
    if row.name == "constant":
        return True
    if row.name != "input":
        return False
    if trace.compile(row.compile).entry == "export" and "[" not in row.source:
        return not export_source(trace, operator)
    return sources.is_model_state(row.source)


def export_source(trace: Trace, operator: int) -> str:
    """make_fx numbers its inputs, and export puts the weights first, so the user's come last, in order."""
    row = trace.operator(operator)
    last = operator
    while (after := trace.operator(last + 1)).name == "input" and after.compile == row.compile:
        last += 1
    entered = [event.input.source for _, event in trace.events("input", compile=row.compile)]
    entered = [each for each in entered if sources.is_argument(each)]
    from_end = last - operator + 1
    return entered[-from_end] if from_end <= len(entered) else ""


def operator_place(trace: Trace, operator: int) -> Place | None:
    row = trace.operator(operator)
    if row.name == "input" and not is_weight(trace, operator):
        return places.call_place(trace, row.compile)
    return places.innermost(trace, row.stack)


def packed_by(trace: Trace, operator: int) -> int:
    """The operator that put Python numbers into a tensor, if all the data that `operator` reads came so."""
    packers: list[int] = []
    pending, seen = operands(trace, operator), set[int]()
    while pending and len(seen) < _MAX_STEPS:
        current = pending.pop()
        if current in seen:
            continue
        seen.add(current)
        short = operators.short_name(trace.operator(current).name)
        if short in operators.PACK or computes_on_numbers(trace, current):
            # A packed number may itself have been read from data.
            if any(
                symbols.is_unbacked(name)
                for each in operand_sizes(trace, current)
                for name in each.expr.symbols
            ):
                return 0
            packers.append(current)
        elif short not in operators.READ_SIZES and _gives_tensor(trace, current):
            if not operands(trace, current):
                return 0
            pending += operands(trace, current)
    return min(packers, default=0)


def computes_on_numbers(trace: Trace, operator: int) -> bool:
    """Whether it is tensor arithmetic that was given no tensor, as torch.div(n, 4) is."""
    return (
        operators.short_name(trace.operator(operator).name) in operators.ARITHMETIC
        and _gives_tensor(trace, operator)
        and not any(_gives_tensor(trace, each) for each in operands(trace, operator))
    )


def _gives_tensor(trace: Trace, operator: int) -> bool:
    return any(value.is_tensor for value in trace.result(operator))


def operators_of(trace: Trace, environment_id: int) -> list[int]:
    return trace.view(_by_environment).get(environment_id, [])


def _by_environment(trace: Trace) -> dict[int, list[int]]:
    index: dict[int, list[int]] = {}
    for operator, row in enumerate(trace.record.operators, 1):
        index.setdefault(row.environment, []).append(operator)
    return index


def first_to_make(env: ShapeEnv, wanted: Callable[[Expr], bool]) -> Size | None:
    """The first operator whose result holds such a size."""
    for operator in operators_of(env.trace, env.id):
        for size in sizes_of(env.trace, operator):
            if wanted(size.expr):
                return size
    return None
