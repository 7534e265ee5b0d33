"""One reduction kernel, with both sizes symbolic."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.compile(dynamic=True)
def probabilities(x):
    waves = x.sin()
    return waves.softmax(-1)


for columns in (50, 700):
    probabilities(torch.randn(12, columns, device=DEVICE))
