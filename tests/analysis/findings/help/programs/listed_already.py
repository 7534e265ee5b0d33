"""An int changes with a size, and the program has its own list of sources."""

import torch

torch.compiler.config.dynamic_sources = "L['y']"


@torch.compile(backend="eager")
def f(x, y, rows):
    return x.view(rows, -1).sum() + y.sum()


for rows in (3, 5):
    f(torch.ones(rows * 4), torch.ones(rows + 7), rows)
