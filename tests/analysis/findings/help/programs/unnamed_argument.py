"""The call makes its tensor on the spot."""

import torch

double = torch.compile(lambda x: x * 2, backend="eager")
for length in (5, 9):
    double(torch.ones(length))
