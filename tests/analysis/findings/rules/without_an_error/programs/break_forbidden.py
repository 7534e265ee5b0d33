"""A size breaks the graph where no break is allowed."""

import math

import torch


class Scaled(torch.nn.Module):
    def forward(self, x):
        return x * math.isqrt(x.shape[0])  # warning: graph_break call


def whole(x):
    return x * math.gcd(x.shape[0], 12)  # error: graph_break call


try:
    torch.export.export(Scaled(), (torch.ones(5),), dynamic_shapes=({0: torch.export.Dim.AUTO},), strict=True)
except Exception:
    print("no export")
torch.compile(whole, backend="eager", dynamic=True, fullgraph=True)(torch.ones(5))
