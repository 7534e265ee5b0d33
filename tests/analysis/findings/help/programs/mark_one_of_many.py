"""Both dimensions of both inputs change. A mark on only one of them makes this raise."""

import torch


@torch.compile(backend="eager")
def f(a, b):
    return (a * b).sum(1)


for rows, cols in [(8, 33), (8, 40), (3, 27)]:
    a, b = torch.ones(rows, cols), torch.ones(rows, cols)
    f(a, b)
