"""Calls an ONNX model in ONNX Runtime, with the arguments and the result of the eager model."""

from __future__ import annotations

import contextlib
import importlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_server.worker.arguments import Arguments
from shapediag_server.worker.experiment.exports.onnx_layout import (
    Layout,
    flat_values,
    from_array,
    is_value,
    to_array,
)
from shapediag_server.worker.experiment.results import headline
from shapediag_server.worker.experiment.sites import NotComparable

_FATAL_ONLY = 4
_UNMATCHED = "the inputs of its ONNX model cannot be matched with its arguments"
# Where ONNX's name for a type is not NumPy's.
_DTYPES = {"float": "float32", "double": "float64"}


class OnnxRunner:
    def __init__(self, layout: Layout, path: str, is_input: Sequence[bool] = ()) -> None:
        """`is_input` says of each flattened argument whether torch.export kept it as an input."""
        self._layout, self._path, self._is_input = layout, path, is_input

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(session := self._session, str):
            raise NotComparable(session)
        errors = importlib.import_module("onnxruntime.capi.onnxruntime_pybind11_state")
        arguments = Arguments.of(self._layout.export.site.signature, args, kwargs)
        feed = self._feed(session.get_inputs(), arguments)
        try:
            arrays = session.run(None, feed)
        except errors.NotImplemented as error:
            raise NotComparable(f"ONNX Runtime cannot run it: {headline(error)}") from error
        output = self._structured(arrays)
        if self._uses_attention and self._attention(arguments).has_masked_row:
            raise NotComparable(
                "attention with a fully masked row gives zeros in eager mode, and not in ONNX"
            )
        return output

    @cached_property
    def _session(self) -> Any:
        """Or why there is none."""
        try:
            onnxruntime = importlib.import_module("onnxruntime")
        except ImportError:
            return "onnxruntime is not installed"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        # Its threads would keep the cores from torch's between calls.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(self._path, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            return f"ONNX Runtime cannot load it: {headline(error)}"
        for each in (*session.get_inputs(), *session.get_outputs()):
            if _dtype(each) is None:
                return f"{each.name} is a {each.type}, which NumPy cannot pass to or from ONNX Runtime"
        return session

    def _feed(self, inputs: Sequence[Any], arguments: Arguments) -> dict[str, Any]:
        if self._layout.is_legacy:
            values = self._legacy_values(inputs, arguments)
        else:
            flat = pytree.tree_leaves(list(self._layout.ordered(arguments).values()))
            values = [each for each, is_input in zip(flat, self._is_input, strict=False) if is_input]
        if len(values) != len(inputs):
            raise NotComparable(_UNMATCHED)
        import numpy

        return {
            each.name: to_array(value)
            if isinstance(value, torch.Tensor)
            else numpy.full([1] * len(each.shape), value, _dtype(each))
            for each, value in zip(inputs, values, strict=True)
        }

    def _legacy_values(self, inputs: Sequence[Any], arguments: Arguments) -> list[Any]:
        """That exporter drops unused inputs. One without a name is static, so its type and sizes find it."""
        values = list(self._layout.inputs(arguments).values())
        found = dict(zip(self._layout.input_names, values, strict=False))
        candidates, unnamed = defaultdict(list), defaultdict(list)
        for value in values[len(found) :]:
            array = to_array(torch.tensor(value, dtype=torch.float64) if type(value) is float else value)
            candidates[array.dtype, array.shape].append(value)
        for each in (each for each in inputs if each.name not in found):
            unnamed[_dtype(each), tuple(each.shape)].append(each.name)
        for kind, names in unnamed.items():
            if len(names) != len(candidates[kind]):
                raise NotComparable(f"{_UNMATCHED} without input_names")
            found.update(zip(names, candidates[kind], strict=True))
        return [found[each.name] for each in inputs]

    @cached_property
    def _uses_attention(self) -> bool:
        return self._attention(self._layout.export.example).was_called

    def _attention(self, arguments: Arguments) -> _AttentionMasks:
        masks = _AttentionMasks()
        with contextlib.suppress(Exception), masks:
            self._layout.export.run_isolated(arguments.copied())
        return masks

    @cached_property
    def _example_output(self) -> Any:
        try:
            return self._layout.export.run_example()[0]
        except Exception as error:
            raise NotComparable(f"its example raises in eager mode: {headline(error)}") from error

    def _structured(self, arrays: Sequence[Any]) -> Any:
        if len(arrays) != (count := len(flat_values(self._example_output))):
            raise NotComparable(f"its ONNX model has {len(arrays)} outputs for {count} values in eager mode")
        rest = iter(arrays)
        return pytree.tree_map(
            lambda each: from_array(next(rest), each) if is_value(each) else each, self._example_output
        )


class _AttentionMasks(torch.overrides.TorchFunctionMode):
    was_called = has_masked_row = False

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.nn.functional.scaled_dot_product_attention:
            self.was_called = True
            if (mask := args[3] if len(args) > 3 else (kwargs or {}).get("attn_mask")) is not None:
                masked = ~mask if mask.dtype == torch.bool else mask.isneginf()
                self.has_masked_row |= bool(masked.all(-1).any())
        return function(*args, **(kwargs or {}))


def _dtype(value: Any) -> Any:
    """NumPy's type for an input or an output of a session. None if it has no such type of its own."""
    import numpy

    name = value.type.removeprefix("tensor(").removesuffix(")")
    name = _DTYPES.get(name, name)
    return numpy.dtype(name) if hasattr(numpy, name) else None
