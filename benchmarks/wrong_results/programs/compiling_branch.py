"""Block maxima. The path taken only under compilation forgets the last, partial block."""

import torch

torch.manual_seed(0)
SIZES = (64, 96, 160)
BLOCK = 16


def model(x):
    if torch.compiler.is_compiling():  # cause
        peaks = x.unfold(0, BLOCK, BLOCK).amax(1)
    else:
        peaks = torch.stack([block.amax() for block in x.split(BLOCK)])
    return peaks.mean()


def make_input(length):
    return torch.randn(length)


fast = torch.compile(model, backend="aot_eager", dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).item())
