"""constraint_violation: two inputs share a Dim, and one reaches the convolution."""

import torch
from torch.export import Dim, export


class Frames(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(1, 2, 10, 5)

    def forward(self, input_values, attention_mask):
        return self.conv(input_values[:, None]), attention_mask.sum(1)  # cause


dims = {1: Dim("samples", max=16000)}
export(Frames(), (torch.ones(3, 400), torch.ones(3, 400)), dynamic_shapes=(dims, dims))
