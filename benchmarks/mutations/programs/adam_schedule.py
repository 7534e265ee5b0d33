"""Trains a classifier with AdamW, a cosine schedule and gradient clipping, and writes its history."""

import json

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(10)
STEPS = 24
model = nn.Sequential(nn.Linear(10, 16), nn.GELU(), nn.Linear(16, 4))
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, betas=(0.9, 0.99), weight_decay=0.05)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=STEPS)


@torch.compile(backend="aot_eager", dynamic=True)
def criterion(x, labels):
    log_probs = F.log_softmax(model(x), dim=1)
    picked = log_probs[list(range(x.shape[0])), labels]
    return -(0.9 * picked + 0.1 * log_probs.mean(1)).mean()


history = []
for step in range(STEPS):
    x = 2 * torch.randn(12 + 3 * (step % 3), 10)
    loss = criterion(x, x[:, :4].argmax(1))
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 0.7)
    optimizer.step()
    scheduler.step()
    history.append({"step": step, "loss": loss.item()})
with open("history.json", "w") as file:
    json.dump(history, file)
