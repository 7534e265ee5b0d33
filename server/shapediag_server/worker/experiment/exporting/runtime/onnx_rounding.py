"""Sizes that are rounded from floats, as Python computes them."""

from __future__ import annotations

import importlib
from typing import Any

import torch

ROUNDINGS = {"ceil": "Ceil", "floor": "Floor", "round": "Round", "trunc": "Identity", "sym_int": "Identity"}
ARITHMETIC = {"add": "Add", "sub": "Sub", "mul": "Mul", "truediv": "Div", "pow": "Pow", "neg": "Neg"}
ARITHMETIC |= {"sym_max": "Max", "sym_min": "Min", "sym_sqrt": "Sqrt", "abs": "Abs", "sym_float": "Identity"}


def to_onnx(program: Any, **options: Any) -> Any:
    """torch.onnx computes such floats in float32, where ceil(100 * 0.07) is 7. In Python it is 8."""
    onnxscript = importlib.import_module("onnxscript")
    ir, op = onnxscript.ir, onnxscript.opset18

    def nearest(number: Any, digits: Any = None) -> Any:
        return op.Cast(op.Round(number), to=ir.DataType.INT64)

    table: Any = {round: nearest}
    converted = torch.onnx.export(program, optimize=False, custom_translation_table=table, **options)
    graph = converted.model.graph
    values, added = ir.convenience.create_value_mapping(graph), []

    def add(name: str, *inputs: Any, **attributes: Any) -> Any:
        added.append(ir.node(name, inputs, attributes))
        return added[-1].outputs[0]

    def in_float64(node: Any) -> Any:
        if not isinstance(node, torch.fx.Node):
            return add("Constant", value=ir.tensor(node, ir.DataType.DOUBLE))
        if isinstance(node.meta["val"], torch.SymFloat) and node.target.__name__ in ARITHMETIC:
            return add(ARITHMETIC[node.target.__name__], *map(in_float64, node.args))
        return add("Cast", values[node.name], to=ir.DataType.DOUBLE)

    for node in converted.exported_program.graph.nodes:
        rounding = ROUNDINGS.get(getattr(node.target, "__name__", ""))
        if rounding and isinstance(node.meta["val"], torch.SymInt) and node.name in values:
            last = values[node.name].producer()
            last.replace_input_with(0, add(rounding, in_float64(node.args[0])))
            graph.insert_before(last, added)
            added.clear()
    converted.optimize()
    return converted
