"""Causal attention in float16, with a mask for each length kept in a dictionary."""

import torch

torch.manual_seed(2)
WIDTH = 16
LENGTHS = (5, 9, 14, 33, 21)
qkv = torch.nn.Linear(WIDTH, 3 * WIDTH).half()
MASKS = {n: torch.ones(n, n, dtype=torch.bool).tril() for n in LENGTHS}


@torch.compile(backend="eager", dynamic=True)
def attend(x):
    n = x.shape[1]
    q, k, v = qkv(x).chunk(3, dim=-1)
    scores = q @ k.transpose(1, 2) / WIDTH**0.5
    mask = MASKS[n]
    weights = scores.masked_fill(~mask, float("-inf")).softmax(-1)
    return x + weights @ v


outputs = {}
with torch.no_grad():
    for length in LENGTHS:
        hidden = torch.randn(2, length, WIDTH).half()
        outputs[f"length_{length}"] = attend(hidden)
torch.save(outputs, "attended.pt")
print("saved", list(outputs))
