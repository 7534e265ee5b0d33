import torch
from torch import nn
from torch.export import Dim


class Flatten(nn.Module):
    def forward(self, grid, cells):
        return grid.view(cells).cumsum(0)


program = torch.export.export(Flatten(), (torch.randn(4, 3), 12), dynamic_shapes=({0: Dim.AUTO}, None))
run = program.module()
for rows in (4, 6, 7):
    print(run(torch.randn(rows, 3), rows * 3).shape)
