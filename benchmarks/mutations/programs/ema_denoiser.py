"""Trains a denoiser and saves a moving average of its weights. Progress goes to stderr."""

import copy
import sys

import torch
from torch import nn

torch.manual_seed(13)
model = nn.Sequential(nn.Linear(6, 20), nn.SiLU(), nn.Linear(20, 6))
average = copy.deepcopy(model).requires_grad_(False)
optimizer = torch.optim.RMSprop(model.parameters(), lr=5e-3)
DECAY = 0.9


@torch.compile(backend="aot_eager")
def denoising_loss(clean, noise, level):
    noisy = (1 - level).sqrt() * clean + level.sqrt() * noise
    return (model(noisy) - noise).square().mean()


for step in range(40):
    clean = torch.randn(8 + 2 * (step % 4), 6).tanh()
    torch._dynamo.mark_static(clean)
    level = torch.rand(len(clean), 1)
    loss = denoising_loss(clean, torch.randn_like(clean), level)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    with torch.no_grad():
        for slow, live in zip(average.parameters(), model.parameters(), strict=True):
            slow.copy_(DECAY * slow + (1 - DECAY) * live)
    if step % 10 == 0:
        print(f"step {step} loss {loss.item():.5f}", file=sys.stderr)
torch.save(average.state_dict(), "average.pt")
