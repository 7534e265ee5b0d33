"""Serves requests with a bfloat16 gated layer, and prints how long each one took."""

import time

import torch
import torch.nn.functional as F

torch.manual_seed(7)
gate, up = (torch.nn.Linear(16, 32).bfloat16() for _ in range(2))
down = torch.nn.Linear(32, 16).bfloat16()


def block(x):
    wide = x.float()
    normed = (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype)
    return down(F.silu(gate(normed)) * up(normed))


serve = torch.compile(block, backend="aot_eager", dynamic=False)
replies = []
served = 0
with torch.inference_mode():
    for tokens in (6, 17, 40, 11, 25):
        request = (0.05 * torch.randn(tokens, 16)).bfloat16()
        start = time.perf_counter()
        replies.append(serve(request))
        served += tokens
        print(f"{tokens} tokens in {(time.perf_counter() - start) * 1000:.3f} ms")
print("served", served, "tokens")
torch.save(torch.cat(replies), "replies.pt")
