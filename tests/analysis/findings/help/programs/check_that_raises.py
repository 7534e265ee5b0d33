"""The comparison validates the input, so it must stay."""

import torch
from torch.export import Dim, export


class Fixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.ones(60))

    def forward(self, x):
        if x.shape[0] != 60:
            raise ValueError("pad the input to 60")
        return x + self.table


export(Fixed(), (torch.ones(60),), dynamic_shapes=({0: Dim("frames", min=8, max=60)},))
