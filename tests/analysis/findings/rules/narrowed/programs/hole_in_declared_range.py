"""narrowed: 8x8 is refused, in the middle of the declared ranges."""

import torch
from torch.export import Dim, export


class Table(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] * x.shape[1] == 64:  # cause
            return x
        return x + 0


dims = {0: Dim("height", min=4, max=64), 1: Dim("width", min=4, max=64)}
program = export(Table(), (torch.ones(10, 12),), dynamic_shapes=(dims,))
try:
    program.module()(torch.ones(8, 8))
except AssertionError as error:
    print("refused:", error)
