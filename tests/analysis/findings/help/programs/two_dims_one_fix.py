"""torch refuses the export until both dimensions are declared anew."""

import torch
from torch.export import Dim, export


class Patches(torch.nn.Module):
    def forward(self, x):
        assert x.shape[0] % 8 == 0
        assert x.shape[1] % 8 == 0
        return x + 1


export(
    Patches(),
    (torch.ones(80, 96),),
    dynamic_shapes=({0: Dim("height", min=32, max=512), 1: Dim("width", min=32, max=512)},),
)
