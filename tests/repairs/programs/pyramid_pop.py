import torch
import torch.nn as nn


class BranchPicker(nn.Module):
    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleList(nn.Linear(6, 6) for _ in range(3))

    def forward(self, x):
        views = [branch(x) for branch in self.branches]
        lead = views.pop(x.shape[0] % 3)
        return lead + 0.1 * views[0] * views[1]


torch.manual_seed(0)
model = torch.compile(BranchPicker(), backend="eager", dynamic=True, fullgraph=True)
for n in (4, 5, 7, 8, 9, 10, 12, 14):
    out = model(torch.randn(n, 6))
    print(out.shape, round(out.sum().item(), 3))
