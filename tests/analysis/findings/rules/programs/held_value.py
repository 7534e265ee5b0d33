"""recompile: a count is held over a graph break."""

import sys
import torch


def pool(x, index):
    groups = int(index.max()) + 1  # cause
    count = x.new_zeros(groups).scatter_add_(0, index, x.new_ones(x.shape[0])).clamp(min=1)
    total = x.new_zeros(groups, x.shape[1]).index_add_(0, index, x)
    return total / count.view(-1, 1).expand_as(total)


@torch.compile(backend="eager", dynamic=True, fullgraph="fixed" in sys.argv)
def f(x, index, weight):
    return torch.matmul(pool(x, index), weight)


for rows, groups in [(20, 4), (27, 4), (11, 1)]:
    f(torch.ones(rows, 6), torch.arange(rows) % groups, torch.ones(6, 3))
