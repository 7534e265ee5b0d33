"""recompile: the compiled code appends to a list."""

import torch
history = []
@torch.compile(backend="eager")
def f(x):
    y = x * 2
    history.append(y)  # cause
    return y + len(history)
for _ in range(3):
    f(torch.ones(3))
