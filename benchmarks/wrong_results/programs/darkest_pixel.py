"""Takes the black level off a line of bytes. Inductor's vector minimum also reads lanes that hold zero.

https://github.com/pytorch/pytorch/issues/191499
"""

import torch

torch.manual_seed(0)
SIZES = (4, 5, 7)


def model(line):
    black = line.amin()  # cause
    return (line - black).float() / 255


def make_input(pixels):
    return torch.randint(20, 256, (pixels,), dtype=torch.uint8)


fast = torch.compile(model, dynamic=False)
for size in SIZES:
    print(size, fast(make_input(size)).sum().item())
