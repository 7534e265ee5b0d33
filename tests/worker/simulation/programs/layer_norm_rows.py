"""Compiles once for the CPU and twice for a GPU, where the backward is fused only from 5120 rows."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

norm = torch.compile(torch.nn.LayerNorm(1024, device=DEVICE))
for rows in (4500, 5000, 6000):
    x = torch.randn(rows, 1024, device=DEVICE, requires_grad=True)
    torch._dynamo.maybe_mark_dynamic(x, 0)
    norm(x).sum().backward()
