"""clean: two inputs must agree, in eager mode too."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def forward(self, x, mask, weight):
        return (x * mask) @ weight


free = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
export(Model(), (torch.ones(3, 5), torch.ones(3, 5), torch.ones(5, 7)), dynamic_shapes=(free, free, free))
