"""dynamic=False compiles each length."""

import torch

rounded = torch.compile(lambda weight: weight.round(), backend="eager", dynamic=False)
for rows in (4, 6, 8):
    table = torch.ones(rows, 3)
    rounded(table)
