"""A long sum, which Inductor splits into a fixed number of parts."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.compile(dynamic=True)
def energy(x):
    return (x * x).sum()


for rows in (300, 900):
    energy(torch.randn(rows, 500, device=DEVICE))
