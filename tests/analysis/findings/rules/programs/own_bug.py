"""not_shape: a key is missing, in eager mode too."""

import torch

SCALES = {"train": 2}


@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def scaled(x, mode):
    return x[1:] * SCALES[mode]


scaled(torch.ones(4), "test")
