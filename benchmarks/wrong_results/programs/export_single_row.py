"""Export assumes that the batch is at least 2, but accepts 1, where eager takes another branch."""

import torch

torch.manual_seed(0)
SIZES = (6, 3, 12)


class Centred(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(5, 3)

    def forward(self, x):
        if x.shape[0] > 1:  # cause
            x = x - x.mean(0)
        return self.head(x)


def make_input(rows):
    return torch.randn(rows, 5)


model = Centred()
shapes = ({0: torch.export.Dim("batch")},)
fast = torch.export.export(model, (make_input(SIZES[0]),), dynamic_shapes=shapes).module()
for size in SIZES:
    print(size, fast(make_input(size)).square().sum().item())
