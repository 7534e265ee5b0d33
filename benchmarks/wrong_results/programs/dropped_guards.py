"""Positions are squeezed above the trained length. With shape guards dropped, that branch is never taken."""

import torch

torch.manual_seed(0)
SIZES = (16, 100, 250)
TRAINED_LENGTH = 1024


def model(x):
    positions = torch.arange(x.shape[0])
    if x.shape[0] > TRAINED_LENGTH:
        positions = positions * TRAINED_LENGTH / x.shape[0]
    return x + torch.sin(0.05 * positions)[:, None]


def make_input(length):
    return torch.randn(length, 4)


options = {"guard_filter_fn": lambda guards: [g.guard_type != "SHAPE_ENV" for g in guards]}  # cause
fast = torch.compile(model, backend="eager", dynamic=True, options=options)
for size in SIZES:
    print(size, fast(make_input(size)).sum().item())
