import torch
from torch._higher_order_ops import scan


class Net(torch.nn.Module):
    def forward(self, x):
        for _ in range(2):
            _, x = scan(lambda h, row: (h + row, h * row), torch.zeros_like(x[0]), x)
        return x


torch.export.export(Net(), (torch.rand(5, 3),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
