"""The caller has its own names for the tensors, and they reach a module through ** and a dict."""

import torch


class Scorer(torch.nn.Module):
    def forward(self, x, extras, mask=None):
        return (x * mask + extras["bias"]).sum(1)


model = torch.compile(Scorer(), backend="eager")
for length in (5, 9):
    batch = {"mask": torch.ones(4, length), "extras": {"bias": torch.ones(4, length)}}
    tokens = torch.ones(4, length)
    model(tokens, **batch)
