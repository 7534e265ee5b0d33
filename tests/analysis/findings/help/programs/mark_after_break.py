"""The size that changes exists only after a graph break, where torch forbids a mark."""

import torch


@torch.compile(backend="eager")
def f(x):
    kept = x[x > 0]
    torch._dynamo.graph_break()
    return kept * 2


f(torch.tensor([1.0, 2, 3, -1, -1, -1]))
f(torch.tensor([1.0, 2, 3, 4, -1, -1]))
f(torch.tensor([1.0, -2, -3, -4, -1, -1]))
