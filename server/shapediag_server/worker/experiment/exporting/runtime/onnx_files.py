"""One ONNX file for each program, run with ONNX Runtime."""

from __future__ import annotations

import ast
import functools
import importlib
from typing import Any

import torch

from shapediag_server.worker.experiment.exporting.runtime.programs import Call, identifier, inputs_of, name_of


def files_of(calls: list[Call], path: str) -> list[tuple[str, dict[str, Any]]]:
    """Each program's file, and its inputs."""
    inputs = [inputs_of(call, program) for call in calls for program in call.programs]
    stem = str(path).removesuffix(".onnx")
    return [(f"{stem}_{at}.onnx" if at > 1 else str(path), each) for at, each in enumerate(inputs, 1)]


def save(calls: list[Call], traced: list[tuple[Any, dict[str, Any]]], path: str) -> None:
    for (file, inputs), (program, returned) in zip(files_of(calls, path), traced, strict=True):
        names = list(map(identifier, inputs))
        converted = torch.onnx.export(
            program, input_names=names, output_names=returned["names"], verbose=False
        )
        for value, declared in zip(converted.model.graph.inputs, inputs.values(), strict=True):
            if declared.dtype is not int:
                pairs = zip(value.shape, declared.sizes, strict=True)
                value.shape = type(value.shape)(
                    [old if isinstance(old, int) or not name_of(new) else new.__name__ for old, new in pairs]
                )
        converted.model.metadata_props["returned"] = repr(returned)
        converted.save(file)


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
