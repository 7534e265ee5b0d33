"""torch holds the bool as a comparison of a symbol with 1."""

import torch
from torch.export import Dim, export


class Flag(torch.nn.Module):
    def forward(self, x):
        flag = (x > 0).any().item()
        return x + 1 if flag else x


export(Flag(), (torch.ones(5),), dynamic_shapes=({0: Dim.DYNAMIC},))
