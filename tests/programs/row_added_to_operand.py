"""shape_mismatch: one operand got another row, some lines before it meets the other."""

import torch


@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def added(table, index, rows):
    rows = torch.cat([rows[:1], rows])  # cause
    return table.index_add(0, index, rows.tanh())


added(torch.zeros(20, 3), torch.arange(5), torch.rand(5, 3))
