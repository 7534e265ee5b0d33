"""narrowed: int() of a strided length leaves only 49..64."""

import torch
from torch.export import Dim, export


class Grid(torch.nn.Module):
    def forward(self, x):
        y = x[::16]
        return y + torch.arange(int(y.shape[0]))  # cause


program = export(Grid(), (torch.ones(64),), dynamic_shapes=({0: Dim.DYNAMIC},))
print(program.range_constraints)
