"""specialization: one function of math, however it is spelled and whatever the comment beside it says."""

import math
from math import gcd

import torch


class Qualified(torch.nn.Module):
    def forward(self, x):
        return x * math.gcd(x.shape[0], 12)  # cause


class Imported(torch.nn.Module):
    def forward(self, x):
        return x * gcd(x.shape[0], 12)  # also specialization


class Commented(torch.nn.Module):
    def forward(self, x):
        return x * gcd(x.shape[0], 12)  # scale for rows in the batch  # also specialization


for model in (Qualified, Imported, Commented):
    torch.export.export(model(), (torch.ones(5),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
