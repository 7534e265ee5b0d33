"""constraint_violation: torch crashes while it words its error."""

import torch
from torch.export import Dim, export


def blocks(x):
    if x.shape[1] % 4 != 0:  # cause
        x = torch.nn.functional.pad(x, (0, 0, 0, -x.shape[1] % 4))
    return x.reshape(x.shape[0], x.shape[1] // 4, 4, x.shape[2])  # also constraint_violation


class Blocks(torch.nn.Module):
    def forward(self, x, mask):
        y = blocks(mask[..., None]) + blocks(x)
        return y.flatten(1, 2)[:, : x.shape[1]]  # also constraint_violation


dims = {0: Dim("batch", max=64), 1: Dim("length", max=512)}
export(Blocks(), (torch.ones(3, 22, 16), torch.ones(3, 22)), dynamic_shapes=(dims, dims))
