"""Every guard holds from 30 samples on, but torch cannot prove that for a named Dim."""

import torch
from torch.export import Dim, export


class Frames(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(1, 8, 20, 10)

    def forward(self, x):
        y = self.conv(x[:, None]).transpose(1, 2)
        return (y @ y.transpose(1, 2)).softmax(-1).reshape(x.shape[0], -1)


export(Frames(), (torch.ones(3, 400),), dynamic_shapes=({1: Dim("samples", min=2, max=16000)},))
