"""Keeps the best half of the candidates, in whole tens. `round` of a symbolic size does nothing.

https://github.com/pytorch/pytorch/issues/198064
"""

import torch

torch.manual_seed(0)
SIZES = (40, 60, 100)


def model(scores):
    ranked = scores.sort(descending=True).values
    budget = round(scores.shape[0] // 2, -1)  # cause
    kept = torch.arange(scores.shape[0]) < budget
    return (ranked * kept).sum()


def make_input(candidates):
    return torch.rand(candidates)


fast = torch.compile(model, backend="eager", dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).item())
