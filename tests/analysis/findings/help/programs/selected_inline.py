"""The size that the branch tests has no variable, and each selection makes a new one."""

import torch


class Largest(torch.nn.Module):
    def forward(self, x):
        return x.max() if x[x > 0].shape[0] > 0 else x.min()


torch.export.export(Largest(), (torch.ones(6),))
