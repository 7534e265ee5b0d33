"""Zooms a strip by an eighth. Where its height stays the same, eager copies rows and compiled code resamples.

https://github.com/pytorch/pytorch/issues/198201
"""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
SIZES = (24, 32, 48)


def model(strip):
    centred = strip - 0.5
    zoomed = F.interpolate(centred, scale_factor=(1.125, 2.0), mode="nearest")  # cause
    return zoomed * 2


def make_input(height):
    return torch.rand(1, 1, height, 20)


fast = torch.compile(model, backend="aot_eager", dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).sum().item())
