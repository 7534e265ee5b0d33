"""The symbolic shapes of the tensors that each line assigns to variables."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import annotations_pb2 as out
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, places, syntax
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic import show

_MAX_SIZE_TEXT = 60
_AUGMENTED = re.compile(r"\s*([\w.]+)\s*(?:[-+*/%@&|^]|//|\*\*)=")
_ANNOTATION = re.compile(r"^(\s*[\w.]+)(\s*:\s*(?:torch\.)?\w*Tensor\s*)(?==)")
_GOES_ON = (")", "]", ".")
_COMPUTES = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Compare)


class _Run(NamedTuple):
    """The operators that one evaluation of the code at a frame made, in the code that it called too."""

    frame: int
    operators: list[int]


def assigned_shapes(env: ShapeEnv) -> Iterator[tuple[pb.Frame, out.AssignedShape]]:
    """In the order in which the assignments ran."""
    trace = env.trace
    operators = [each for each in dataflow.operators_of(trace, env.id) if _is_computed(trace, each)]
    last_use = {operand: each for each in operators for operand in dataflow.operands(trace, each)}
    # For each call of a function: its variables that hold a symbolic size.
    scopes: dict[tuple[int, int, str], dict[str, Expr]] = defaultdict(dict)
    for run in _runs(trace, operators):
        frame = trace.frame(run.frame)
        variables = _variables(trace, run)
        held = scopes[frame.caller, frame.file, frame.function]
        for variable in variables:
            held.pop(variable, None)
        values, exact = _values(trace, run, last_use) if variables else ((), False)
        if len(values) != len(variables):
            continue
        for variable, value in zip(variables, values, strict=True):
            if value.is_tensor:
                yield frame, _shape(env, variable, value, held, exact)
            elif exact and variable.isidentifier() and variable != "_":
                scalar = env.resolve(trace.expr(value.scalar))
                if scalar.symbols:
                    held[variable] = scalar


def _is_computed(trace: Trace, operator: int) -> bool:
    return trace.operator(operator).name not in ("input", "constant")


def _frames(trace: Trace, operator: int) -> list[int]:
    """The ids of an operator's frames, innermost first."""
    stack = trace.operator(operator).stack
    ids = [stack, *(frame.caller for frame in trace.stack(stack))]
    return ids[:-1]


def _runs(trace: Trace, operators: Sequence[int]) -> Iterator[_Run]:
    """Each as it ends."""
    active: dict[int, list[int]] = {}
    for operator in operators:
        frames = [each for each in _frames(trace, operator) if not _in_torch(trace, each)]
        for ended in sorted(active.keys() - frames, reverse=True):
            yield _Run(ended, active.pop(ended))
        for frame in frames:
            active.setdefault(frame, []).append(operator)
    yield from (_Run(*each) for each in active.items())


def _in_torch(trace: Trace, frame: int) -> bool:
    return trace.file(trace.frame(frame).file).owner not in places.OUTSIDE_TORCH


def _variables(trace: Trace, run: _Run) -> list[str]:
    """The variables that receive the whole value of the code at the run's frame."""
    frame = trace.frame(run.frame)
    place = places.place_of(trace, frame)
    if "=" not in place.source:
        return []
    place = replace(
        place, source=_ANNOTATION.sub(lambda match: match[1] + " " * len(match[2]), place.source), span=None
    )
    if place.end_column:
        augmented = _AUGMENTED.match(place.source)
        if augmented and place.column == augmented.start(1) and place.end_column > augmented.end():
            return [augmented[1]]
        return syntax.assigned_names(place)
    if frame.column:
        # The expression goes on to later lines, where a method may be called on its result.
        after = (trace.frame(each) for each in _frames(trace, run.operators[-1] + 1))
        if any(
            each.caller == frame.caller and trace.line(each.file, each.line).lstrip().startswith(_GOES_ON)
            for each in after
        ):
            return []
        start = place.source.encode()[: frame.column].decode(errors="ignore")
        place = replace(place, source=f"{start}_")
        return syntax.assigned_names(place) if start.rstrip().endswith("=") else []
    variables = syntax.assigned_names(place)
    value = getattr(ast.parse(place.source.strip()).body[0], "value", None) if variables else None
    return variables if isinstance(value, _COMPUTES) else []


def _values(trace: Trace, run: _Run, last_use: dict[int, int]) -> tuple[Sequence[pb.Value], bool]:
    """What the code gave, and whether that is certain."""
    last = run.operators[-1]
    # Dynamo takes a tuple apart as soon as it is made.
    for operator in reversed(run.operators):
        row = trace.operator(operator)
        if row.name != "operator.getitem" or row.stack != trace.operator(last).stack:
            if len(trace.result(operator)) > 1 and operator in dataflow.operands(trace, last):
                last = operator
            break
    frames = _frames(trace, last)
    inner = frames[: frames.index(run.frame)]
    earlier = [each for each in run.operators if each < last]
    has_columns = trace.frame(run.frame).end_column > 0
    if not inner:
        return trace.result(last), has_columns
    if not earlier and all(_in_torch(trace, each) for each in inner):
        return trace.result(last), has_columns
    # A trace does not say what a call returned. If later code reads another of its tensors, it may be that.
    for operator in earlier:
        if last_use.get(operator, 0) > run.operators[-1] and any(v.is_tensor for v in trace.result(operator)):
            return (), False
    return trace.result(last), False


def _shape(
    env: ShapeEnv, variable: str, value: pb.Value, held: dict[str, Expr], exact: bool
) -> out.AssignedShape:
    local = {size: Expr("Opaque", atom=name) for name, size in reversed(held.items())}

    def by_variables(node: Expr, args: list[Expr]) -> Expr:
        return local[node] if node in local else Expr(node.op, tuple(args), node.atom)

    def name(symbol: str) -> str:
        return env.symbol(symbol).declaration.name or names.symbol(env, symbol)

    sizes = [env.resolve(env.trace.expr(size)) for size in value.sizes]
    return out.AssignedShape(
        variable=variable,
        sizes=[show(size.fold(by_variables), name, _MAX_SIZE_TEXT) for size in sizes],
        input_sizes=[names.text(env, size, _MAX_SIZE_TEXT) for size in sizes],
        basis="recorded" if exact else "inferred",
    )
