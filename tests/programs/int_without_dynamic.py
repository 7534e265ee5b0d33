"""recompile: under dynamic=False an int argument never becomes symbolic."""

import torch


@torch.compile(backend="eager", dynamic=False)
def shifted(x, count):
    return x + torch.arange(count).sum()  # cause


for count in (3, 4, 5):
    shifted(torch.ones(2), count)
