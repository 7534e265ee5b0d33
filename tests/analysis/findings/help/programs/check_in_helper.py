"""The line that asks knows the tensor by another name than the line that made it."""

import torch


def first_or_zero(rows):
    return rows[0] if rows.numel() else rows.new_zeros(())


class First(torch.nn.Module):
    def forward(self, x):
        kept = x[x > 0]
        return first_or_zero(kept)


torch.export.export(First(), (torch.ones(5),))
