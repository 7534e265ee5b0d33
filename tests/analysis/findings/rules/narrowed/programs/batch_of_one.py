"""narrowed: a batch of 1 is declared, and a guard of einsum refuses it."""

import torch
from torch.export import Dim, export


class Mix(torch.nn.Module):
    def forward(self, x):
        steps = torch.arange(x.shape[1], -x.shape[1], -1.0)
        table = (steps[:, None] * x.new_ones(4))[:, None, :].expand(-1, x.shape[0], -1)
        return torch.einsum("ibh,hnd->ibnd", table, x.new_ones(4, 2, 2))  # cause


program = export(Mix(), (torch.ones(3, 7),), dynamic_shapes=({0: Dim("batch", min=1, max=64), 1: Dim.AUTO},))
try:
    print("ran", program.module()(torch.ones(1, 9)).shape)
except AssertionError as error:
    print("refused:", error)
