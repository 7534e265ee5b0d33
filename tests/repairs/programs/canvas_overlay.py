import torch
import torch.nn as nn
from torch.export import Dim


class Overlay(nn.Module):
    def forward(self, base, stamp):
        height = max(base.shape[0], stamp.shape[0])
        width = max(base.shape[1], stamp.shape[1])
        canvas = base.new_zeros(height, width)
        canvas[: base.shape[0], : base.shape[1]] += base
        canvas[: stamp.shape[0], : stamp.shape[1]] += 0.5 * stamp
        return canvas


torch.manual_seed(0)
free = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
program = torch.export.export(Overlay(), (torch.randn(4, 7), torch.randn(6, 3)), dynamic_shapes=(free, free))
for first, second in [((4, 7), (6, 3)), ((3, 4), (5, 6)), ((8, 5), (2, 9))]:
    out = program.module()(torch.randn(first), torch.randn(second))
    print(out.shape, round(out.sum().item(), 3))
