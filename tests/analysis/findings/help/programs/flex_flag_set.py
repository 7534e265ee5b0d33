"""For a GPU: the kernel option is set already, and is read only after the guard."""

import torch
from torch.nn.attention.flex_attention import flex_attention


@torch.compile
def attend(q):
    return flex_attention(q, q, q, kernel_options={"FORCE_USE_FLEX_ATTENTION": True})


for length in (64, 200):
    q = torch.randn(2, 2, length, 64, device="cuda", dtype=torch.bfloat16)
    torch._dynamo.mark_dynamic(q, 2)
    attend(q)
