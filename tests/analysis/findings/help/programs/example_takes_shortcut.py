"""The example takes the way that is only for 64x64."""

import torch
from torch.export import Dim, export


class Table(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.ones(1, 1, 64))

    def forward(self, x):
        tokens = torch.nn.functional.avg_pool2d(x, 8).flatten(2)
        if tokens.shape[2] == 64 and x.shape[2] == x.shape[3]:
            return tokens + self.table
        return tokens + torch.nn.functional.interpolate(self.table, size=tokens.shape[2])


export(
    Table(),
    (torch.ones(2, 1, 64, 64),),
    dynamic_shapes=({2: Dim("height", min=32, max=512), 3: Dim("width", min=32, max=512)},),
)
