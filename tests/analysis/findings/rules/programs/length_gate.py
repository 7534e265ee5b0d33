"""constraint_violation: a check in one branch of torch.cond narrows both."""

import torch
from torch.export import Dim, export


def smooth(x):
    torch._check(x.shape[1] >= 8)  # cause
    return x - x.mean(1, keepdim=True)


def keep(x):
    return x.clone()


class Gate(torch.nn.Module):
    def forward(self, x):
        return torch.cond(x.shape[1] >= 8, smooth, keep, (x,))


steps = Dim("steps", min=2, max=256)
program = export(Gate(), (torch.randn(3, 40),), dynamic_shapes=({1: steps},))
program.module()(torch.randn(3, 4))
