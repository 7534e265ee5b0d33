"""clean: the max of a Dim.DYNAMIC is a limit that was asked for."""

import torch
from torch.export import Dim, export


class Add(torch.nn.Module):
    def forward(self, x):
        return x + 1


program = export(Add(), (torch.ones(6),), dynamic_shapes=({0: Dim.DYNAMIC(max=32)},))
try:
    print("ran", program.range_constraints, program.module()(torch.ones(41)).shape)
except Exception as error:
    print("refused:", error)
