"""data_dependent: torch.div puts a size into a tensor."""

import torch
from torch.export import Dim, export


class Blocks(torch.nn.Module):
    def forward(self, x):
        count = torch.div(x.shape[1], 4, rounding_mode="trunc")  # cause
        y = x.transpose(0, 1).contiguous().transpose(0, 1)
        return y.view(x.shape[0], count, 4, x.shape[2])


export(Blocks(), (torch.ones(3, 24, 5),), dynamic_shapes=({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},))
