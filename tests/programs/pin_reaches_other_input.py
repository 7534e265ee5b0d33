"""specialization: a tensor that was made from one pinned size pins a second. That is one finding."""

import torch


@torch.compile(backend="eager")
def ramped(x, mask):
    ramp = torch.tensor(list(range(x.shape[0])))  # cause
    return x.sum() + ramp * mask


for rows in (5, 7, 9):
    ramped(torch.ones(rows, 2), torch.ones(rows))
