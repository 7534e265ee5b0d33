"""The check is there, and torch does not use it."""

import torch
from torch.export import Dim, export


class Split(torch.nn.Module):
    def forward(self, x, grid):
        counts = torch.repeat_interleave(grid[:, 1], grid[:, 0])
        torch._check(counts.shape[0] == 1)
        edges = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
        return torch.split(x, (edges[1:] - edges[:-1]).tolist())


export(Split(), (torch.ones(6), torch.tensor([[1, 6]])), dynamic_shapes=({0: Dim.DYNAMIC}, None))
