"""data_dependent: two more blockers lie behind the first."""

import torch
class M(torch.nn.Module):
    def forward(self, x):
        kept = x[x > 0]
        if kept.shape[0] > 2:  # cause
            x = x * 2
        n = (x > 100).sum().item()
        if n == 0:  # also data_dependent
            x = x + 1
        for i in range(x.shape[0]):  # also constraint_violation
            x = x + i
        return x
torch.export.export(M(), (torch.ones(6),), dynamic_shapes=({0: torch.export.Dim("n")},))
