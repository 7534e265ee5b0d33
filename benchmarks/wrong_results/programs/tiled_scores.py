"""Scores each token for each head. Inductor stores a whole vector for the last few tokens of a row.

That overwrites the next row, and the end of the buffer, so a process may also abort at such a size.
https://github.com/pytorch/pytorch/issues/196681
"""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
SIZES = (48, 64, 96)
weight = torch.randn(32, 32) / 4


def model(x):
    gates = weight @ x[:, 0].T
    by_head = x.transpose(0, 1)
    return (F.gelu(gates.T) * F.gelu(by_head)).sum(-1)  # cause


def make_input(tokens):
    return torch.randn(tokens, 5, 32)


fast = torch.compile(model, dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).sum().item())
