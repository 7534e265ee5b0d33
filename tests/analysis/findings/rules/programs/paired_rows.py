"""runtime_assert: a check on an unbacked input is false."""

import torch


@torch.compile(backend="eager", dynamic=True)
def scale(rows, labels):
    torch._check(labels.shape[0] == rows.shape[0])  # cause
    return rows * 2


rows = torch.rand(5, 3)
torch._dynamo.decorators.mark_unbacked(rows, 0)
scale(rows, torch.rand(5))
scale(rows, torch.rand(8))
