"""clean: a slice bounds a size, and a later line ties another to it."""

import torch

TABLE = torch.arange(512.0)


@torch.compile(backend="eager")
def f(mask, x):
    y = x + TABLE[: x.shape[0]]  # cause
    return y * mask


for n in (33, 40):
    f(torch.ones(n), torch.ones(n))
