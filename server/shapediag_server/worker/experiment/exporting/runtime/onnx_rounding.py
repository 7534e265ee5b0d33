"""Sizes that are rounded from floats, as Python computes them."""

from __future__ import annotations

import functools
import importlib
import itertools
import re
from typing import Any

import torch

ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Max", "Min", "Sqrt", "Abs", "Ceil", "Floor", "Round")
OF_PYTHON = re.compile(r"call_function\[target=(operator\.(?!getitem)|math\.|builtins\.|torch\._?sym_)")


def to_onnx(program: Any, **options: Any) -> Any:
    """torch.onnx computes such floats in float32, where ceil(100 * 0.07) is 7. In Python it is 8."""
    onnxscript = importlib.import_module("onnxscript")
    ir, op = onnxscript.ir, onnxscript.opset18

    def nearest(number: Any, digits: Any = None) -> Any:
        if digits is not None:
            raise NotImplementedError("ONNX cannot round a size to digits")
        return op.Cast(op.Round(number), to=ir.DataType.INT64)

    def square_root(number: Any) -> Any:
        return op.Sqrt(op.Cast(number, to=ir.DataType.FLOAT))

    # torch.onnx has no translation for these.
    table: Any = {round: nearest, torch.sym_sqrt: square_root}
    converted = torch.onnx.export(program, optimize=False, custom_translation_table=table, **options)
    added, count = [], itertools.count()
    numbers: list[float] = []

    def add(name: str, *inputs: Any, **attributes: Any) -> Any:
        added.append(ir.node(name, inputs, attributes))
        # A name must not be one of an enclosing graph's.
        added[-1].outputs[0].name = f"float64_{next(count)}"
        return added[-1].outputs[0]

    def operand(node: Any, value: Any) -> Any:
        if (constant := ir.convenience.get_const_tensor(value)) is None or value.is_initializer():
            return in_float64(value)
        numbers.append(as_written(constant.numpy().item(), node))
        return add("Constant", value=ir.tensor(numbers[-1], ir.DataType.DOUBLE))

    @functools.cache
    def in_float64(value: Any) -> Any:
        if is_pythons(node := value.producer()) and value.dtype in (None, ir.DataType.FLOAT):
            if node.op_type in ("Cast", "CastLike"):
                return operand(node, node.inputs[0])
            if node.op_type == "Where":
                return add("Where", node.inputs[0], *(operand(node, each) for each in node.inputs[1:]))
            if node.op_type in ARITHMETIC:
                return add(node.op_type, *(operand(node, each) for each in node.inputs))
        return add("Cast", value, to=ir.DataType.DOUBLE)

    for node in filter(is_pythons, list(converted.model.graph.all_nodes())):
        is_rounding = re.search(r"target=\w+\.(ceil|floor|round|trunc|sym_int)\]", fx_text(node))
        if is_rounding and node.op_type == "Cast" and node.outputs[0].dtype == ir.DataType.INT64:
            node.replace_input_with(0, in_float64(node.inputs[0]))
            node.graph.insert_before(node, added)
            added.clear()
            in_float64.cache_clear()
    # The optimizer takes x + 1e-9 and x * 1.000001 for x.
    if any(0 < min(abs(each), abs(each - 1)) < 1e-4 for each in numbers):
        onnxscript.optimizer.remove_unused_nodes(converted.model)
    else:
        converted.optimize()
    return converted


def as_written(number: float, node: Any) -> float:
    """The operand of the node that became this number in float32."""
    literals = map(float, re.findall(r"[(,] ?(-?\d[\d.e+-]*)(?=[,)])", fx_text(node).partition("args = ")[2]))
    return next(
        (each for each in literals if torch.tensor(each, dtype=torch.float32).item() == number), number
    )


def fx_text(node: Any) -> str:
    return str(node.metadata_props.get("pkg.torch.onnx.fx_node", "")) if node is not None else ""


def is_pythons(node: Any) -> bool:
    """Whether the ONNX node computes on Python's numbers, and not on tensors."""
    return bool(OF_PYTHON.search(fx_text(node)))
