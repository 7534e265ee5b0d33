"""narrowed: a shared helper converts a size."""

import torch
from torch.export import Dim, export


def as_int(value):
    return int(value)


class Grid(torch.nn.Module):
    def forward(self, x):
        y = x[::16]
        count = as_int(y.shape[0])  # cause
        return y + torch.arange(count) * as_int(2.0)


export(Grid(), (torch.ones(64),), dynamic_shapes=({0: Dim.DYNAMIC},))
