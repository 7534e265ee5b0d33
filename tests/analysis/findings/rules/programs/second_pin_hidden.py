"""constraint_violation: two lines each pin a size."""

import torch
from torch.export import Dim, export


class Two(torch.nn.Module):
    def forward(self, x, mask):
        small = torch.nn.functional.max_pool1d(mask[:, None], 4, 4)  # also constraint_violation
        parts = [x[:, i : i + 8].sum(1) for i in range(0, x.shape[1], 8)]  # cause
        return small, torch.stack(parts)


D = Dim.DYNAMIC
export(Two(), (torch.ones(3, 22), torch.ones(3, 22)), dynamic_shapes=({1: D}, {1: D}))
