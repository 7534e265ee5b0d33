"""Exports rotary position encoding for any length, and writes its results to an npy file."""

import numpy as np
import torch
from torch.export import Dim

torch.manual_seed(17)


class Rotary(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(8, 8)
        self.register_buffer("rates", 10000.0 ** (-torch.arange(4) / 4))

    def forward(self, x):
        angles = torch.arange(len(x))[:, None] * self.rates
        cos, sin = angles.cos(), angles.sin()
        a, b = self.project(x).chunk(2, dim=1)
        return torch.cat([a * cos - b * sin, a * sin + b * cos], dim=1)


shapes = {"x": {0: Dim("length", min=2, max=1024)}}
encode = torch.export.export(Rotary(), (torch.randn(12, 8),), dynamic_shapes=shapes).module()
with torch.no_grad():
    encoded = [encode(torch.randn(length, 8)) for length in (12, 5, 40, 300)]
np.save("encoded.npy", torch.cat(encoded).numpy())
print("lengths", [len(item) for item in encoded])
