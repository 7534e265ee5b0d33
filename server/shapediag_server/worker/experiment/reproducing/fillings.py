"""Code that makes up a tensor like a given one: its type, layout and range, and none of its data."""

from __future__ import annotations

from typing import Any

import torch


def is_dense(value: Any) -> bool:
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout == torch.strided
        and not (value.is_nested or value.is_quantized or value.is_meta)
        and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    )


def filling(tensor: Any, with_grad: bool = True) -> str:
    """`{0}`, `{1}` and so on stand for the sizes."""
    dimensions = list(range(tensor.ndim))
    expanded = [at for at in dimensions if not tensor.stride(at) and tensor.shape[at] > 1]
    is_ordered = tensor.is_contiguous() or bool(expanded)
    order = dimensions if is_ordered else sorted(dimensions, key=lambda at: -tensor.stride(at))
    options = [f"device={tensor.device.type!r}"] * (tensor.device.type != "cpu")
    options += ["requires_grad=True"] * (with_grad and tensor.requires_grad)
    code = _values(tensor.detach(), ["1" if at in expanded else f"{{{at}}}" for at in order], options)
    if expanded:
        return f"({code}).expand({', '.join(f'{{{at}}}' for at in dimensions)})"
    if order != dimensions:
        return f"({code}).permute({', '.join(str(order.index(at)) for at in dimensions)})"
    return code


def _values(tensor: Any, sizes: list[str], options: list[str]) -> str:
    listed, shape = ", ".join(sizes) or "()", f"({''.join(each + ', ' for each in sizes)})"
    typed = f"dtype={tensor.dtype}".replace("int64", "long")

    def call(name: str, *arguments: object) -> str:
        return f"torch.{name}({', '.join(map(str, filter(str, [*arguments, *options])))})"

    if tensor.is_floating_point() or tensor.is_complex():
        has_order = not tensor.is_complex() and tensor.element_size() > 1
        is_positive = has_order and tensor.numel() > 1 and bool((tensor >= 0).all())
        return call("rand" if is_positive else "randn", listed, typed * (tensor.dtype != torch.float32))
    flat = tensor.flatten().long()
    low, high = (int(flat.min()), int(flat.max())) if len(flat) else (0, 0)
    if low == high and low in (0, 1):
        return call("ones" if low else "zeros", listed, typed)
    if tensor.dtype == torch.bool:
        if len(sizes) == 1:
            return f"{call('arange', listed)} < {int(flat.sum())}"
        return f"{call('rand', listed)} > 0.5"
    other_type = typed * (tensor.dtype != torch.int64)
    if low == high:
        return call("full", shape, low, other_type)
    if len(sizes) == 1 and ((flat.diff() >= 0).all() or (flat.diff() <= 0).all()):
        if flat.equal(torch.arange(len(flat), device=flat.device)):
            return call("arange", listed, other_type)
        return call("linspace", int(flat[0]), int(flat[-1]), listed, typed)
    return call("randint", low or "", high + 1, shape, other_type)
