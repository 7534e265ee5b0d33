"""Exports a classifier, saves it, loads it again and serves batches of other sizes."""

import torch
from torch import nn

torch.manual_seed(16)
LABELS = ("cat", "dog", "bird")


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(10, 14), nn.LayerNorm(14), nn.ReLU(), nn.Dropout(0.1))
        self.head = nn.Linear(14, 3)

    def forward(self, pixels):
        scaled = (pixels / 255 - 0.45) / 0.225
        return self.head(self.body(scaled)).softmax(-1)


model = Classifier().eval()
example = torch.rand(4, 10) * 255
program = torch.export.export(model, (example,))
torch.export.save(program, "classifier.pt2")
served = torch.export.load("classifier.pt2").module()
for rows in (4, 2, 7):
    confidence, choice = served(torch.rand(rows, 10) * 255).max(-1)
    for p, index in zip(confidence.tolist(), choice.tolist(), strict=True):
        print(f"{LABELS[index]} {p:.6f}")
