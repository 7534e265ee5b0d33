"""Expected: torch.arange(length), or "no fix found".


"""

import torch


def forward(ids, mask, labels):
    length = ids.shape[1]
    positions = torch.tensor(list(range(length)))
    x = ids + positions.float()
    x = x.masked_fill(~mask, 0.0)
    return (x.flatten() * labels.flatten()).sum()


compiled = torch.compile(forward, backend="eager")
for length in (9, 11, 13, 15):
    compiled(torch.rand(4, length), torch.rand(4, length) > 0.2, torch.rand(4, length))
