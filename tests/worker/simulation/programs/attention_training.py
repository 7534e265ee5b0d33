"""Causal attention in bfloat16, forward and backward, at two lengths."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

projection = torch.nn.Linear(128, 384, device=DEVICE, dtype=torch.bfloat16)


@torch.compile
def attend(x):
    query, key, value = projection(x).unflatten(-1, (3, 2, 64)).permute(2, 0, 3, 1, 4)
    mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    return mixed.transpose(1, 2).flatten(2) + x


for length in (24, 37):
    x = torch.randn(2, length, 128, device=DEVICE, dtype=torch.bfloat16)
    torch._dynamo.mark_dynamic(x, 1)
    attend(x).float().sum().backward()
