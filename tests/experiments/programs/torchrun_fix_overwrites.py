"""Recompiles and saves a checkpoint, under torchrun."""

import torch

f = torch.compile(lambda x: x + 1, backend="eager", dynamic=False)
for n in (2, 3, 4):
    f(torch.ones(n))
torch.save({"step": 3}, "last.pt")
