"""Sizes that are rounded from floats, as Python computes them."""

from __future__ import annotations

import importlib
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
        return op.Cast(op.Round(number), to=ir.DataType.INT64)

    def square_root(number: Any) -> Any:
        return op.Sqrt(op.Cast(number, to=ir.DataType.FLOAT))

    # torch.onnx has no translation for these.
    table: Any = {round: nearest, torch.sym_sqrt: square_root}
    converted = torch.onnx.export(program, optimize=False, custom_translation_table=table, **options)
    exact, added = literals_of(converted.exported_program), []

    def add(name: str, *inputs: Any, **attributes: Any) -> Any:
        added.append(ir.node(name, inputs, attributes))
        return added[-1].outputs[0]

    def in_float64(value: Any) -> Any:
        if (constant := ir.convenience.get_const_tensor(value)) is not None and not value.is_initializer():
            number = constant.numpy().item()
            return add("Constant", value=ir.tensor(exact.get(number, number), ir.DataType.DOUBLE))
        if is_pythons(node := value.producer()) and value.dtype in (None, ir.DataType.FLOAT):
            if node.op_type in ("Cast", "CastLike"):
                return in_float64(node.inputs[0])
            if node.op_type in ARITHMETIC:
                return add(node.op_type, *map(in_float64, node.inputs))
        return add("Cast", value, to=ir.DataType.DOUBLE)

    for node in filter(is_pythons, list(converted.model.graph.all_nodes())):
        is_rounding = re.search(r"target=\w+\.(ceil|floor|round|trunc|sym_int)\]", fx_text(node))
        if is_rounding and node.op_type == "Cast" and node.outputs[0].dtype == ir.DataType.INT64:
            node.replace_input_with(0, in_float64(node.inputs[0]))
            node.graph.insert_before(node, added)
            added.clear()
    converted.optimize()
    return converted


def literals_of(program: Any) -> dict[float, float]:
    """The floats in its arithmetic on sizes, by their value in float32."""
    modules = [each for each in program.graph_module.modules() if isinstance(each, torch.fx.GraphModule)]
    nodes = [
        node
        for each in modules
        for node in each.graph.nodes
        if isinstance(node.meta.get("val"), torch.SymFloat)
    ]
    numbers = [each for node in nodes for each in node.args if isinstance(each, float)]
    return {torch.tensor(each, dtype=torch.float32).item(): each for each in numbers}


def fx_text(node: Any) -> str:
    return str(node.metadata_props.get("pkg.torch.onnx.fx_node", "")) if node is not None else ""


def is_pythons(node: Any) -> bool:
    """Whether the ONNX node computes on Python's numbers, and not on tensors."""
    return bool(OF_PYTHON.search(fx_text(node)))
