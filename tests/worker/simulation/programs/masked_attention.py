"""float32 attention with a mask, whose rows the memory-efficient kernel wants padded."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@torch.compile
def attend(x):
    mask = torch.ones(x.shape[2], x.shape[2], dtype=torch.bool, device=x.device).tril()
    return torch.nn.functional.scaled_dot_product_attention(x, x, x, mask)


for length in (21, 30):
    x = torch.randn(2, 4, length, 32, device=DEVICE)
    torch._dynamo.mark_dynamic(x, 2)
    attend(x)
