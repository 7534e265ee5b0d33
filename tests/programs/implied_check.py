"""data_dependent: two checks together answer the question, and torch does not combine them."""

import torch

torch._dynamo.config.capture_scalar_outputs = True


@torch.compile(backend="eager", fullgraph=True)
def window(x, limits):
    low, high = limits.tolist()
    torch._check(low >= 0)
    torch._check(2 * low + 3 <= high)
    if low < high:  # cause
        return x + 1
    return x - 1


window(torch.ones(3), torch.tensor([2, 9]))
