"""Expected: a warning that guard_or_false drops the branch unchecked."""

import torch
from torch.export import Dim, export
from torch.fx.experimental.symbolic_shapes import guard_or_false


class Mean(torch.nn.Module):
    def forward(self, x, mask):
        if guard_or_false(mask.sum().item() < mask.numel()):  # warning: data_dependent shortcut
            return (x * mask).sum() / mask.sum()
        return x.mean()


x, mask = torch.arange(6.0), torch.ones(6, dtype=torch.long)
program = export(Mean(), (x, mask), dynamic_shapes=({0: Dim.DYNAMIC}, {0: Dim.DYNAMIC}))
mask = torch.tensor([1, 1, 1, 0, 0, 0])
print("eager", Mean()(x, mask), "exported", program.module()(x, mask))
