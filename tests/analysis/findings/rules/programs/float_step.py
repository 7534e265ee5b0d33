"""constraint_violation: a float step makes a size that torch cannot reason about."""

import torch
from torch.export import Dim, export


class Offsets(torch.nn.Module):
    def forward(self, x):
        n = x.shape[0]
        steps = torch.arange(n, -n, -1.0)  # cause
        table = x[:, None] * steps[None, :]
        return table.reshape(steps.shape[0], n)


export(Offsets(), (torch.ones(11),), dynamic_shapes=({0: Dim("length", max=512)},))
