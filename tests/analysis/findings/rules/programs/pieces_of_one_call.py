"""recompile: a batch of 1 recompiles each piece of a function that breaks its graph."""

import torch


@torch.compile(backend="eager", dynamic=True)
def encode(x):
    x = x * 2
    torch._dynamo.graph_break()
    x = x.relu()
    torch._dynamo.graph_break()
    return x.sum(1)


encode(torch.ones(4, 3))
encode(torch.ones(1, 3))  # cause
