"""The mark's line has its own name for the tensor."""

import torch


@torch.compile(backend="eager")
def f(x):
    return x + 1 if x.shape[0] > 16 else x


signal = torch.ones(32)
torch._dynamo.mark_dynamic(signal, 0, min=2, max=128)
f(signal)
