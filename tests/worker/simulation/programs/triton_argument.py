"""The fixed twin of triton_constexpr.py: the size is an ordinary argument, so one graph serves all."""

import torch
import triton
import triton.language as tl


@triton.jit
def double_kernel(source, target, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(target + index, tl.load(source + index, mask=inside) * 2, mask=inside)


@torch.compile(dynamic=True, fullgraph=True)
def double(x):
    assert x.is_cuda
    out = torch.empty_like(x)
    double_kernel[(triton.cdiv(x.numel(), 128),)](x, out, x.numel(), BLOCK=128)
    return out


for size in (300, 400, 600):
    double(torch.randn(size, device="cuda"))
