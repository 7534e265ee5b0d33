"""A sort on each side of the length at which Inductor stops generating its own."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.compile(dynamic=True)
def ranked(x):
    return x.sort().values + 1


for length in (5000, 40000):
    ranked(torch.randn(length, device=DEVICE))
