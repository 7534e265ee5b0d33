"""narrowed: the example happens to be square, and the code has a shortcut for that."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] == x.shape[1]:  # cause
            return x + x.t()
        return x


export(Model(), (torch.ones(6, 6),), dynamic_shapes=({0: Dim.AUTO, 1: Dim.AUTO},))
