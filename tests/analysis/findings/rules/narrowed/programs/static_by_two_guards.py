"""narrowed: a loop and a check together leave only 44; only the loop is a loss."""

import torch
from torch.export import Dim, export


class Blocks(torch.nn.Module):
    def forward(self, x):
        n = x.shape[0]
        parts = [x[i] for i in range(n // 4)]  # cause
        if n % 4 != 0:
            raise ValueError("pad the input")
        return torch.stack(parts)


export(Blocks(), (torch.ones(44),), dynamic_shapes=({0: Dim.DYNAMIC},))
