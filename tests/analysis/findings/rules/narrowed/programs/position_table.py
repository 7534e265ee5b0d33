"""clean: past the end of the table eager fails too."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("positions", torch.arange(512.0))

    def forward(self, x):
        return x + self.positions[: x.shape[0]].sin()


export(Model(), (torch.ones(9),), dynamic_shapes=({0: Dim.DYNAMIC},))
export(Model(), (torch.ones(9),), dynamic_shapes=({0: Dim.DYNAMIC},), strict=True)
