"""How the arguments and the result of a call map to the flat inputs and outputs of an ONNX model."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_server.worker.arguments import Arguments, leaves
from shapediag_server.worker.experiment.exports.export_sites import Export


@dataclass(frozen=True)
class Layout:
    export: Export
    input_names: Sequence[str]
    # The TorchScript exporter, which dynamo=False chooses.
    is_legacy: bool
    # Whether the exporter puts keyword arguments in the order of the signature.
    sorts_keywords: bool

    def ordered(self, arguments: Arguments) -> dict[str, Any]:
        """By parameter, in the exporter's order. The legacy exporter passes the defaults too."""
        named, parameters = arguments.named, dict[str, inspect.Parameter]()
        if self.sorts_keywords:
            with contextlib.suppress(TypeError, ValueError):
                parameters.update(inspect.signature(self.export.site.signature).parameters)
        found = dict(zip(arguments.names, arguments.args, strict=True))
        for name, parameter in parameters.items():
            if name in named or (self.is_legacy and parameter.default is not parameter.empty):
                found[name] = named.get(name, parameter.default)
        return found | named

    def inputs(self, arguments: Arguments) -> dict[str, Any]:
        """The leaves that become inputs, before any is dropped as unused."""
        declared = {each.leaf for each in self.export.site.row.declared}
        return {
            name: leaf
            for root, value in self.ordered(arguments).items()
            for name, leaf in leaves(value, root)
            if isinstance(leaf, torch.Tensor) or (is_value(leaf) and (self.is_legacy or name in declared))
        }

    def names(self) -> Mapping[str, str]:
        """For each of those leaves, its name from input_names, or else as torch.export makes one."""
        found = {name: re.sub(r"\W+", "_", name).strip("_") for name in self.inputs(self.export.example)}
        return found | dict(zip(found, self.input_names, strict=False))


def is_value(leaf: Any) -> bool:
    """Whether ONNX can hold it. None and strings are left out of a model."""
    return isinstance(leaf, (torch.Tensor, bool, int, float))


def flat_values(tree: Any) -> list[Any]:
    return [each for each in pytree.tree_leaves(tree) if is_value(each)]


def to_array(value: Any) -> Any:
    """ONNX has a complex number as a pair of real ones."""
    tensor = torch.as_tensor(value).detach()
    return (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).numpy(force=True)


def from_array(array: Any, like: Any) -> Any:
    tensor = torch.tensor(array)
    if not isinstance(like, torch.Tensor):
        return tensor.item() if tensor.numel() == 1 else tensor
    return torch.view_as_complex(tensor) if like.is_complex() else tensor
