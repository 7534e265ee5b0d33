"""Guesses in a loop and of a number, and drafts that guess nothing."""

import torch
from torch.export import draft_export


class Looped(torch.nn.Module):
    def forward(self, x):
        for level in (0, 0.5):
            if x[x > level].numel() > 2:  # warning: data_dependent guessed
                x = x + 1
        return x


class Counted(torch.nn.Module):
    def forward(self, x):
        return x * len(range(x.sum().long().item()))  # warning: data_dependent guessed


class Stated(torch.nn.Module):
    def forward(self, x):
        kept = x[x > 0]
        torch._check(kept.numel() > 0)
        assert kept.numel() < 5
        return x.new_zeros(()) if kept.numel() == 0 else kept.max()


x = torch.tensor([1.0, 1, 1, 0, 0, 0])
looped, _, _ = (draft_export(model, (x,)).module() for model in (Looped(), Counted(), Stated()))
try:
    looped(-x)
except RuntimeError:
    print("the guess is checked")
