"""What an exported program needs of its inputs, in terms of the named sizes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.printers import PythonPrinter
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.worker.experiment.exporting.runtime.serving import holds

# How far the bounds of a size are looked for, one by one.
_MOST_TRIED, _MOST_WITNESSES = 1 << 13, 12


def conditions_of(program: Any, request: pb.ExportRequest.Trace) -> tuple[list[str], list[str]]:
    """The conditions as Python, the shortest first, and the sizes that it specializes."""
    symbols = {name: sympy.Symbol(name, integer=True, nonnegative=True) for name in request.ranges}
    ranges = {symbols[name]: [*each.sizes, int_oo][:2] for name, each in request.ranges.items()}
    declared = [
        sum((factor * symbols[name] for name, factor in each.factors.items()), sympy.Integer(each.constant))
        for each in request.sizes
    ]
    traced = list(_input_sizes(program))
    specialized = {
        symbol.name
        for size, own in zip(traced, declared, strict=True)
        if _expression(size).is_number
        for symbol in own.free_symbols
    }
    names: dict[Any, Any] = {}
    for size, own in zip(traced, declared, strict=True):
        if _expression(size).is_Symbol:
            names.setdefault(_expression(size), own)
    needed = [
        sympy.Eq(_expression(size).xreplace(names), own) for size, own in zip(traced, declared, strict=True)
    ]
    needed += [each.xreplace(names) for each in _guards(program, traced) if each.free_symbols <= names.keys()]
    needed = [
        each for each in dict.fromkeys(map(sympy.sympify, needed)) if each.free_symbols <= ranges.keys()
    ]
    bounds = [text for symbol in ranges for text in _narrow(symbol, needed, ranges)]
    left = {_python(each) for each in needed if not _is_proved(each, ranges)}
    return [*bounds, *sorted(left, key=lambda text: (len(text), text))], sorted(specialized)


def witnesses(conditions: Sequence[str], request: pb.ExportRequest.Trace) -> Iterator[pb.NamedSizes]:
    """For each condition, the first sizes from the example upward that break it, with one size moved."""
    example = {name: each.sizes[0] for name, each in request.examples.items()}
    for condition in conditions[:_MOST_WITNESSES]:
        code = compile(condition, "<condition>", "eval")
        for name in (each for each in request.ranges if each in code.co_names):
            high = min([*request.ranges[name].sizes[1:], _MOST_TRIED])
            sizes = range(example[name], high + 1, request.examples[name].sizes[1])
            if broken := next((size for size in sizes if not holds(code, example | {name: size})), None):
                yield pb.NamedSizes(values=example | {name: broken})


def _input_sizes(program: Any) -> Iterator[Any]:
    """Without those of constants, which have no sizes that were declared."""
    nodes = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    for node, spec in nodes:
        if spec.kind.name == "USER_INPUT" and not isinstance(
            spec.arg, torch.export.graph_signature.ConstantArgument
        ):
            yield from getattr(node.meta["val"], "shape", [node.meta["val"]])


def _expression(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)


def _guards(program: Any, sizes: Sequence[Any]) -> Iterator[Any]:
    for shape_env in {each.node.shape_env for each in sizes if isinstance(each, torch.SymInt)}:
        asserts = (each for some in shape_env.deferred_runtime_asserts.values() for each in some)
        yield from (shape_env.replace(each.expr) for each in (*shape_env.guards, *asserts))
    for symbol, allowed in program.range_constraints.items():
        # torch takes every size for 2 or more, and does not check that.
        if allowed.lower > 2:
            yield sympy.Ge(symbol, allowed.lower)
        if allowed.upper < 2**62:
            yield sympy.Le(symbol, allowed.upper)


def _narrow(symbol: Any, needed: Sequence[Any], ranges: dict[Any, list[Any]]) -> Iterator[str]:
    """Take the conditions on this size alone into its range, and say what that changes."""
    own = [each for each in needed if each.free_symbols == {symbol} and not _is_proved(each, ranges)]
    code = compile(" and ".join(f"({_python(each)})" for each in own) or "True", "<conditions>", "eval")
    (low, high), fitting = ranges[symbol], []
    for size in range(low, int(min(high, low + _MOST_TRIED)) + 1) if own else ():
        fitting += [size] * holds(code, {symbol.name: size})
    bounds = []
    if fitting and fitting[0] > low:
        ranges[symbol][0] = fitting[0]
        bounds.append(f"{symbol} >= {fitting[0]}")
    if fitting and fitting[-1] < high and _is_proved_false(own, symbol, ValueRanges(fitting[-1] + 1, high)):
        ranges[symbol][1] = fitting[-1]
        bounds.append(f"{symbol} <= {fitting[-1]}")
    yield from [f"{symbol} == {fitting[0]}"] if len(bounds) == 2 and len(fitting) == 1 else bounds


def _is_proved_false(conditions: Sequence[Any], symbol: Any, within: Any) -> bool:
    return any(_bound(each, {symbol: within}) is sympy.false for each in conditions)


def _is_proved(condition: Any, ranges: Mapping[Any, list[Any]]) -> bool:
    return _bound(condition, {symbol: ValueRanges(*each) for symbol, each in ranges.items()}) is sympy.true


def _bound(condition: Any, ranges: Mapping[Any, Any]) -> Any:
    """Its value, if that is the same throughout the ranges."""
    with contextlib.suppress(Exception):
        if (found := bound_sympy(condition, dict(ranges))).is_singleton():
            return found.lower
    return None


def _python(condition: Any) -> str:
    return str(PythonPrinter().doprint(condition))
