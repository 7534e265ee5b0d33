"""The code branches on the size being 1, so mark_unbacked makes it raise."""

import torch


@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def f(x):
    return x * 2 if x.shape[1] == 1 else x.cumsum(1)


for cols in (7, 1):
    x = torch.ones(4, cols)
    f(x)
