"""narrowed: the test leads to a raise only together with a flag that is off."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    strict = False

    def forward(self, x):
        if x.shape[0] > 100 and self.strict:  # cause
            raise ValueError("too long")
        return x + 1


export(Model(), (torch.ones(48),), dynamic_shapes=({0: Dim.DYNAMIC},))
