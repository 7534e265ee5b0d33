"""narrowed: the branch has a limit of its own, far beyond that of the table."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.ones(6, 4))

    def forward(self, x):
        if x.shape[0] > 173:  # cause
            return x * 2
        return x + self.table[: x.shape[0]]


export(Model(), (torch.ones(4, 4),), dynamic_shapes=({0: Dim.AUTO},))
