"""recompile: selected rows and a count are held over several breaks."""

import torch
@torch.compile(backend="eager")
def f(x, mask, steps):
    rows = x[mask]  # cause
    count = steps.item()
    y = rows.softmax(0) * 2
    print(end="")
    for _ in range(count):  # also specialization
        y = y + 1
    return y
for keep, steps in ((3, 2), (4, 3), (1, 4), (5, 5)):
    f(torch.ones(8, 2), torch.arange(8) < keep, torch.tensor(steps))
