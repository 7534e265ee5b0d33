"""Every declared size satisfies the guards, and torch cannot prove it."""

import torch
from torch.export import Dim, export


class Squares(torch.nn.Module):
    def forward(self, x):
        n = x.shape[0]
        return x + 1 if n * n != 3 * n + 1 else x


export(Squares(), (torch.ones(8),), dynamic_shapes=({0: Dim("length", max=64)},))
