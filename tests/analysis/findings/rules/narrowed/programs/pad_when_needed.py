"""narrowed: the example needs no padding, under strict export and Dim.AUTO."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] % 4:  # cause
            x = torch.nn.functional.pad(x, (0, 4 - x.shape[0] % 4))
        return x.sum()


export(Model(), (torch.ones(48),), dynamic_shapes=({0: Dim.AUTO},), strict=True)
