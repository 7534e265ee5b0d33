"""not_shape: a division by the length of an empty list, in a program that also compiles."""

import torch

torch.compile(lambda x: x + 1, backend="eager")(torch.ones(4))
losses = []
print(sum(losses) / len(losses))
