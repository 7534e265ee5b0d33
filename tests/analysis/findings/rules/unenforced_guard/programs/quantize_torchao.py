"""Expected: a warning, since this file's name makes module() leave out the guards, and length 8 is then wrong."""

import torch
from torch.export import Dim


class Step(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] % 4 != 0:
            return x * 2
        return x + 1


program = torch.export.export(Step(), (torch.ones(6),), dynamic_shapes=({0: Dim.DYNAMIC(max=64)},))
x = torch.zeros(8)
assert not torch.equal(program.module()(x), Step()(x))
