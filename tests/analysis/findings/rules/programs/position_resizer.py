"""constraint_violation: a float scale_factor pins a size before torch notices."""

import torch
import torch.nn.functional as F
from torch.export import Dim, export


class Positions(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Parameter(torch.randn(1, 4, 6, 6))

    def forward(self, patches):
        rows, cols = patches.shape[2:]
        zoom = ((rows + 0.1) / 6, (cols + 0.1) / 6)
        table = F.interpolate(self.table, scale_factor=zoom, mode="bicubic")  # cause
        return patches + table


shapes = ({2: Dim("rows", min=4, max=64), 3: Dim("cols", min=4, max=64)},)
program = export(Positions(), (torch.randn(2, 4, 9, 11),), dynamic_shapes=shapes)
program.module()(torch.randn(2, 4, 12, 7))
