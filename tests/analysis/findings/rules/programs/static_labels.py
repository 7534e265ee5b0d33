"""constraint_violation: a check compares with an input that was left static."""

import torch
class M(torch.nn.Module):
    def forward(self, x, labels):
        if x.shape[0] != labels.shape[0]:  # cause
            raise ValueError("bad")
        return x.sum() + labels.sum()
torch.export.export(M(), (torch.ones(6), torch.ones(6)), dynamic_shapes=({0: torch.export.Dim("n")}, None))
