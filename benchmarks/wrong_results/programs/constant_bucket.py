"""A gain for each bucket of 128 tokens is declared constant, so the first bucket's gain is kept."""

import torch

torch.manual_seed(0)
SIZES = (20, 50, 90)


@torch.compiler.assume_constant_result  # cause
def gain_for(scores):
    return 1.0 + 0.25 * (len(scores) // 128)


def model(scores):
    return torch.softmax(scores * gain_for(scores), dim=0)


def make_input(tokens):
    return torch.randn(tokens)


fast = torch.compile(model, backend="eager", dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).max().item())
