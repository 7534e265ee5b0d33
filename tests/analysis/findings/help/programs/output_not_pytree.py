"""The result is of a class that export cannot take apart."""

import torch
from torch.export import Dim, export


class Box:
    def __init__(self, value):
        self.value = value


class Wraps(torch.nn.Module):
    def forward(self, x):
        return Box(x + 1)


export(Wraps(), (torch.ones(5),), dynamic_shapes=({0: Dim("rows")},))
