"""narrowed: what one way of a branch requires, the other does not."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] > 16:  # cause
            return x.view(-1, 32).sum(1)  # also narrowed
        return x


export(Model(), (torch.ones(128),), dynamic_shapes=({0: Dim.DYNAMIC},))
