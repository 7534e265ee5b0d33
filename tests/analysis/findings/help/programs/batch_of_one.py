"""Two inputs have a batch of 1 together, and nothing branches on it."""

import torch


@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def f(a, b):
    return torch.cat([a, b], 1).relu()


for rows in (4, 1):
    left, right = torch.ones(rows, 3), torch.ones(rows, 5)
    f(left, right)
