"""One ONNX file for each program, run with ONNX Runtime."""

from __future__ import annotations

import ast
import functools
import importlib
from typing import Any

import torch

from shapediag_server.worker.experiment.exporting.runtime.onnx_rounding import to_onnx
from shapediag_server.worker.experiment.exporting.runtime.programs import Call, identifier, inputs_of, name_of


def files_of(calls: list[Call], path: str) -> list[tuple[str, dict[str, Any]]]:
    """Each program's file, and its inputs."""
    inputs = [inputs_of(call, program) for call in calls for program in call.programs]
    stem = str(path).removesuffix(".onnx")
    return [(f"{stem}_{at}.onnx" if at > 1 else str(path), each) for at, each in enumerate(inputs, 1)]


def save(calls: list[Call], traced: list[tuple[Any, dict[str, Any]]], path: str) -> None:
    for (file, inputs), (program, returned) in zip(files_of(calls, path), traced, strict=True):
        names = list(map(identifier, inputs))
        zero_masked_rows(program)
        converted = to_onnx(program, input_names=names, output_names=returned["names"], verbose=False)
        for value, declared in zip(converted.model.graph.inputs, inputs.values(), strict=True):
            if declared.dtype is not int:
                pairs = zip(value.shape, declared.sizes, strict=True)
                value.shape = type(value.shape)(
                    [old if isinstance(old, int) or not name_of(new) else new.__name__ for old, new in pairs]
                )
        converted.model.metadata_props["returned"] = repr(returned)
        converted.save(file)


def zero_masked_rows(program: Any) -> None:
    """Attention gives zeros for a row that is masked throughout, as with padding on the left. ONNX does not."""
    aten, graph = torch.ops.aten, program.graph
    for node in graph.find_nodes(op="call_function", target=aten.scaled_dot_product_attention.default):
        if (mask := node.args[3] if len(node.args) > 3 else node.kwargs.get("attn_mask")) is None:
            continue
        users, add = list(node.users), functools.partial(add_node, node)
        with graph.inserting_before(node.next):
            seen = mask if mask.meta["val"].dtype == torch.bool else add(aten.ne.Scalar, mask, -torch.inf)
            unseen = add(aten.logical_not.default, add(aten.any.dim, seen, -1, True))
            zeroed = add(aten.masked_fill.Scalar, node, unseen, 0)
        for user in users:
            user.replace_input_with(node, zeroed)
        for spec in program.graph_signature.output_specs:
            spec.arg.name = zeroed.name if spec.arg.name == node.name else spec.arg.name
    program.graph_module.recompile()


def add_node(like: Any, function: Any, *args: Any) -> Any:
    made = like.graph.call_function(function, args)
    with like.meta["val"].fake_mode:
        made.meta = like.meta | {"val": function(*torch.fx.map_arg(args, lambda each: each.meta["val"]))}
    return made


def open_programs(calls: list[Call], path: str) -> list[tuple[Any, dict[str, Any]]]:
    onnxruntime, found = importlib.import_module("onnxruntime"), []
    for file, _ in files_of(calls, path):
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        returned = ast.literal_eval(session.get_modelmeta().custom_metadata_map["returned"])
        found.append((functools.partial(run_session, session, returned), returned))
    return found


def run_session(session: Any, returned: dict[str, Any], *values: Any) -> dict[str, Any]:
    tensors = [each if isinstance(each, torch.Tensor) else torch.tensor(each) for each in values]
    feed = {
        each.name: tensor.detach().cpu().numpy().reshape(tensor.shape or [1] * len(each.shape))
        for each, tensor in zip(session.get_inputs(), tensors, strict=True)
    }
    outputs = zip(returned["names"], session.run(None, feed), strict=True)
    return {
        name: array.item() if name in returned["numbers"] else torch.from_numpy(array).to(tensors[0].device)
        for name, array in outputs
    }
