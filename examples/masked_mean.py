"""Fails to export: one line branches on data, and the next specializes the batch size.

shapediag fix examples/masked_mean.py
"""

import torch
from torch.export import Dim


class MaskedMean(torch.nn.Module):
    def forward(self, x, mask):
        if mask.all():
            return x.mean(1)
        weights = mask.view(len(x), -1, 1).float()
        return (x * weights).sum(1) / weights.sum(1).clamp(min=1)


sizes = {0: Dim("batch", max=64), 1: Dim("length", max=512)}
example = torch.randn(4, 12, 8), torch.ones(4, 12, dtype=torch.bool)
torch.export.export(MaskedMean(), example, dynamic_shapes=(sizes, sizes))
