"""Uses torch's default backend."""
import torch
f = torch.compile(lambda x: x * 2)
for n in (4, 5):
    f(torch.randn(n, 8))
