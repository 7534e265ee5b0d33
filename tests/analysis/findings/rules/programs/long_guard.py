"""recompile: the guard is long, and short in the variables of its line."""

import math
import torch


@torch.compile(backend="eager", dynamic=True)
def f(image):
    scale = min(64 / min(image.shape), 128 / max(image.shape))
    h, w = int(image.shape[0] * scale), int(image.shape[1] * scale)
    padded_w = int(math.ceil(float(w) / 32.0) * 32.0)
    out = image.new_zeros(h, padded_w)
    out[:, :w].copy_(image.new_ones(h, w))  # cause
    return out


f(torch.ones(60, 80))
f(torch.ones(90, 70))
