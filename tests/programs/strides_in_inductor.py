"""symbolic_unsupported: Inductor compares the symbolic strides of a convolution's input as plain numbers."""

import torch
from torch import nn

first, norm, second = nn.Conv2d(3, 16, 7, 4, 3), nn.LayerNorm(16), nn.Conv2d(16, 16, 2, 2)


@torch.compile(dynamic=True)
def keys(image):
    maps = first(image)
    tokens = norm(maps.flatten(2).transpose(1, 2))
    return second(tokens.permute(0, 2, 1).reshape(maps.shape))  # cause


keys(torch.randn(2, 3, 32, 32))
