"""specialization: a size is compared with one that is still static."""

import torch


@torch.compile(backend="eager")
def f(x, mask=None):
    if mask is not None:  # also recompile
        if x.shape[1] - mask.shape[1] > 0:
            mask = torch.nn.functional.pad(mask, (0, x.shape[1] - mask.shape[1]))
        if mask.shape[1] > x.shape[1]:  # cause
            mask = mask[:, : x.shape[1]]
        x = x * mask
    return x.sum(1)


f(torch.ones(2, 7))
f(torch.ones(2, 12))
f(torch.ones(2, 9), torch.ones(2, 9))
f(torch.ones(2, 20), torch.ones(2, 20))
