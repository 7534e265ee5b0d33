"""A Python loop runs over a count that depends on data."""

import torch
from torch.export import Dim, export


class Route(torch.nn.Module):
    def forward(self, x):
        hit = (x.sum(0) > 0).nonzero()
        out = torch.zeros_like(x)
        for index in hit:
            out = out + x[:, index]
        return out


export(Route(), (torch.ones(6, 4),), dynamic_shapes=({0: Dim("rows")},))
