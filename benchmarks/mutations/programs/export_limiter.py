"""Exports a peak limiter whose branch depends on the data, and exits with 2 if it had to limit."""

import sys

import torch
from torch.export import Dim

torch.manual_seed(20)
CEILING = 0.8


class Limiter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("trim", torch.tensor([1.0, 0.9]))

    def forward(self, stereo):
        centred = (stereo - stereo.mean(0)) * self.trim
        peak = centred.abs().max()
        gain = CEILING / peak if peak > CEILING else torch.ones_like(peak)
        return {"audio": centred * gain, "gain": gain}


example = torch.linspace(-1, 1, 128).reshape(64, 2)
limit = torch.export.export(Limiter(), (example,), dynamic_shapes=({0: Dim("samples", min=2)},)).module()
limited = 0
for samples, volume in ((64, 0.1), (200, 0.6), (31, 0.05), (500, 1.0)):
    result = limit(volume * torch.randn(samples, 2))
    left, right = result["audio"].square().mean(0).sqrt().tolist()
    print(f"{samples} samples: gain {result['gain']:.6f}, left {left:.6f}, right {right:.6f}")
    limited += int(result["gain"] < 1)
print(f"limited {limited} clips", file=sys.stderr)
sys.exit(2 if limited else 0)
