"""Each remedy that is offered for a guess, a shortcut or a break, applied."""

import math

import torch
from torch.export import Dim, draft_export, export


class Guessed(torch.nn.Module):
    def forward(self, x):
        count = x.sum().long().item()
        torch._check(count == 3)
        return x * len(range(count))


class Mean(torch.nn.Module):
    def forward(self, x, mask):
        return torch.where(mask.sum() < mask.numel(), (x * mask).sum() / mask.sum(), x.mean())


draft_export(Guessed(), (torch.ones(3),))
x, mask = torch.arange(6.0), torch.tensor([1, 1, 1, 0, 0, 0])
program = export(Mean(), (x, torch.ones_like(mask)), dynamic_shapes=({0: Dim.DYNAMIC}, {0: Dim.DYNAMIC}))
assert program.module()(x, mask) == Mean()(x, mask)

passed_in = torch.compile(lambda x, scale: x * scale, backend="eager", dynamic=True, fullgraph=True)
for rows in (4, 6):
    passed_in(torch.ones(rows), math.gcd(rows, 12))
torch.compile(lambda x: x * math.gcd(x.shape[0], 12), backend="eager", dynamic=False, fullgraph=True)(x)
