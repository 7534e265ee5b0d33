"""shape_mismatch: two jagged tensors have equal offsets, and not the same ones."""

import torch


@torch.compile(backend="eager", fullgraph=True)
def gap(first, second):
    return (first - second).values()


first = torch.nested.nested_tensor_from_jagged(torch.rand(5, 2), torch.tensor([0, 2, 5]))
second = torch.nested.nested_tensor_from_jagged(torch.rand(5, 2), torch.tensor([0, 2, 5]))  # cause
gap(first, second)
