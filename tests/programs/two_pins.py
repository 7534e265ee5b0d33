"""constraint_violation: two sizes, each pinned by a line of its own."""

import torch
from torch.export import Dim


class Scaled(torch.nn.Module):
    def forward(self, x, y):
        a = x * len(x)  # cause
        b = y * int(y.shape[0])  # also constraint_violation
        return a, b


torch.export.export(Scaled(), (torch.ones(5), torch.ones(7)), dynamic_shapes=({0: Dim("p")}, {0: Dim("q")}))
