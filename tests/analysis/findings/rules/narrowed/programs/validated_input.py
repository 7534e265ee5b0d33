"""clean: the code raises for the other sizes, in each way that it can."""

import torch
from torch.export import Dim, export


class Model(torch.nn.Module):
    def forward(self, x):
        n = x.shape[0]
        assert n % 2 == 0, "odd"
        torch._assert(n != 6, "six")
        torch._check(n <= 400)
        if n % 3 != 0 or n == 300:
            raise ValueError(f"bad length, {'long' if self.training else 'short'}")
        return x.view(-1, 6)


export(Model(), (torch.ones(48),), dynamic_shapes=({0: Dim.DYNAMIC},))
