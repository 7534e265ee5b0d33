"""Expected: the branch that draft_export guessed, as its own report says."""

import torch
from torch.export import Dim, draft_export


class Top(torch.nn.Module):
    def forward(self, x):
        kept = x[x > 0]
        if kept.numel() == 0:  # warning: data_dependent guessed
            return x.new_zeros(())
        return kept.max()


draft_export(Top(), (torch.ones(5),), dynamic_shapes=({0: Dim.DYNAMIC},))
