"""What the reference gets from torch.onnx.export: a model that computes nothing, and is run by the eager model.

The unchanged export often fails, or refuses the sizes that the program goes on to try.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from shapediag_server.worker.experiment.exports.onnx_layout import Layout, flat_values, from_array, to_array
from shapediag_server.worker.experiment.exports.saved_files import write
from shapediag_server.worker.experiment.watching import Watcher
from shapediag_server.worker.imports import after_import

# The entry in a model's metadata that names its site.
_SITE = "shapediag.site"
_OPSET, _IR_VERSION = 18, 8


class OnnxPlaceholders:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._layouts: dict[str, Layout] = {}

    def export(self, layout: Layout, file: Any, output_names: Sequence[str]) -> Any:
        """Writes the file, and returns what torch.onnx.export would."""
        if not self._layouts:
            after_import("onnxruntime", self._intercept_sessions)
        self._layouts[layout.export.site.row.key] = layout
        with self._watcher.busy():
            model = _model(layout, output_names)
        if file is not None:
            write(file, model.SerializeToString())
        return None if layout.is_legacy else self._program(layout, model)

    def _program(self, layout: Layout, model: Any) -> Any:
        from onnxscript import ir

        run = self._run

        class Program(torch.onnx.ONNXProgram):
            def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
                values = flat_values((args, kwargs))
                return tuple(run(layout, dict(zip(layout.names(), values, strict=False))))

        return Program(ir.serde.deserialize_model(model), None)

    def _intercept_sessions(self) -> None:
        kind = sys.modules["onnxruntime"].InferenceSession
        real = kind.run

        @functools.wraps(real)
        def run(session: Any, output_names: Any, input_feed: Any, *args: Any, **kwargs: Any) -> Any:
            layout = self._layouts.get(session.get_modelmeta().custom_metadata_map.get(_SITE))
            if layout is None:
                return real(session, output_names, input_feed, *args, **kwargs)
            example = layout.inputs(layout.export.example)
            given = {
                leaf: from_array(input_feed[name], example[leaf])
                for leaf, name in layout.names().items()
                if name in input_feed
            }
            arrays = list(map(to_array, self._run(layout, given)))
            names = [each.name for each in session.get_outputs()]
            return [arrays[names.index(each)] for each in output_names] if output_names else arrays

        kind.run = run

    def _run(self, layout: Layout, given: Mapping[str, Any]) -> list[Any]:
        """An input that is not given keeps its example, as the exporter may have dropped it."""
        arguments = layout.export.example.copied(given)
        with contextlib.nullcontext() if self._watcher.is_busy else self._watcher.busy():
            output, _ = layout.export.run_isolated(arguments)
        return [torch.as_tensor(each) for each in flat_values(output)]


def _model(layout: Layout, output_names: Sequence[str]) -> Any:
    """It has the inputs and outputs of the real one, so that the program can check it and ask for those."""
    import numpy
    from onnx import helper, numpy_helper

    def described(name: str, value: Any, sizes: Sequence[Any]) -> Any:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), sizes)

    export, names = layout.export, layout.names()
    dynamic = {(each.leaf, each.dimension): each.name or None for each in export.site.row.declared}
    inputs, outputs, nodes = [], [], []
    for leaf, value in layout.inputs(export.example).items():
        array = _array(value)
        sizes = [dynamic.get((leaf, at), size) for at, size in enumerate(array.shape)]
        inputs.append(described(names[leaf], array, sizes))
    for at, array in enumerate(map(_array, flat_values(export.run_example()[0]))):
        name = output_names[at] if at < len(output_names) else f"output_{at}"
        empty = numpy_helper.from_array(numpy.zeros([0] * array.ndim, array.dtype))
        nodes.append(helper.make_node("Constant", [], [name], value=empty))
        outputs.append(described(name, array, [None] * array.ndim))
    model = helper.make_model(
        helper.make_graph(nodes, "main_graph", inputs, outputs),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    helper.set_model_props(model, {_SITE: export.site.row.key})
    return model


def _array(value: Any) -> Any:
    """In float32 if NumPy lacks its type."""
    try:
        return to_array(value)
    except TypeError:
        return to_array(value.float())
