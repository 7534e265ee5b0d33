"""Trains under bfloat16 autocast, accumulating gradients over three small batches."""

import time

import torch
from torch import nn

torch.manual_seed(14)
ACCUMULATE = 3
model = nn.Sequential(nn.Linear(12, 24), nn.Tanh(), nn.Linear(24, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)


@torch.compile(backend="eager", dynamic=False)
def micro_loss(x, y):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        prediction = model(x)
    return nn.functional.smooth_l1_loss(prediction.float(), y, beta=0.5)


start = time.time()
running = 0.0
for index in range(18):
    x = torch.randn((6, 10, 7, 9)[index % 4], 12)
    y = x[:, :2] - x[:, 2:4]
    loss = micro_loss(x, y) / ACCUMULATE
    loss.backward()
    running += loss.item()
    if (index + 1) % ACCUMULATE == 0:
        optimizer.step()
        optimizer.zero_grad()
        print(f"update {index // ACCUMULATE}: loss {running:.4f} after {time.time() - start:.2f} s")
        running = 0.0
torch.save(model.state_dict(), "model.pt")
