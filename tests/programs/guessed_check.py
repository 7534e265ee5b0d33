"""data_dependent: a branch that no small value takes, and that this call does."""

import torch

torch._dynamo.config.capture_scalar_outputs = True


@torch.compile(backend="eager", fullgraph=True)
def shift(x, counts):
    n = counts.sum().item()
    torch._check(n >= 1)
    if n // 8 == 100:  # cause
        return x + 1
    return x - 1


shift(torch.ones(3), torch.tensor([800]))
