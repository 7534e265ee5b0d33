"""Copies of a call's inputs, at the same size or a larger one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_server.worker.inputs import Call
from shapediag_server.worker.models import dynamic_dimensions, tensors_in


def map_inputs(call: Call, change: Callable[[Any], Any]) -> Call:
    # By identity, so that a tensor which is passed twice stays one tensor.
    changed = {
        id(tensor): change(tensor).detach().requires_grad_(tensor.requires_grad)
        for tensor in tensors_in((call.args, call.kwargs))
    }
    args, kwargs = pytree.tree_map_only(torch.Tensor, lambda old: changed[id(old)], (call.args, call.kwargs))
    return Call(call.model, args, kwargs)


def copied(call: Call) -> Call:
    """For a model that writes to its inputs. A user's own `mark_dynamic` is kept."""

    def marks(tensor: Any) -> dict[str, Any]:
        return {name: value for name, value in vars(tensor).items() if name.startswith("_dynamo_")}

    copy = map_inputs(call, torch.clone)
    for old, new in zip(*(tensors_in((each.args, each.kwargs)) for each in (call, copy)), strict=True):
        vars(new).update(
            {name: getattr(mark, "copy", lambda m=mark: m)() for name, mark in marks(old).items()}
        )
    return copy


def grown(call: Call, wanted: Sequence[int]) -> Call:
    """Values are repeated and not drawn anew, so that ids, masks and probabilities stay valid."""
    dimensions = {id(tensor): found for tensor, found in dynamic_dimensions(call, wanted)}

    def grow(tensor: Any) -> Any:
        larger = tensor
        for dimension in dimensions[id(tensor)]:
            if size := tensor.shape[dimension]:
                positions = torch.arange(_next_size(size), device=tensor.device) % size
                larger = larger.index_select(dimension, positions)
        if not larger.is_floating_point():
            return larger
        # Equal rows would hide a graph that reads the wrong one.
        larger = larger * torch.empty_like(larger).uniform_(0.5, 1)
        channels_last = tensor.dim() == 4 and not tensor.is_contiguous() and tensor.stride(1) == 1
        return larger.contiguous(memory_format=torch.channels_last) if channels_last else larger

    return map_inputs(call, grow)


def _next_size(size: int) -> int:
    """Keeps the divisibility that strides and windows tend to need."""
    return size + next((step for step in (32, 8) if size % step == 0), 1)


def describe(call: Call) -> str:
    tensors = tensors_in((call.args, call.kwargs))
    return " ".join("x".join(map(str, tensor.shape)) or "scalar" for tensor in tensors)
