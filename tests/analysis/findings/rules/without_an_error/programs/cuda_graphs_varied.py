"""Training with two sizes, each remedy, and calls that need few CUDA graphs."""

import torch
from torch._inductor import config


def run(function, sizes, **options):
    compiled = torch.compile(function, dynamic=True, **options)
    for size in sizes:
        compiled(torch.ones(size, device="cuda"))


weight = torch.ones(1, device="cuda", requires_grad=True)
step = torch.compile(lambda x: (x * weight).sin(), dynamic=True, options={"triton.cudagraphs": True})
for length in range(10, 20):
    step(torch.ones(length % 2 + 2, length, device="cuda")).sum().backward()  # warning: recompile cuda_graphs

many = range(10, 30)
run(lambda x: x + 1, many)
run(lambda x: x + 2, [(size + 3) // 4 * 4 for size in many], mode="reduce-overhead")
with config.patch({"triton.cudagraph_capture_sizes": (10, 11, 12)}):
    run(lambda x: x + 3, many, mode="reduce-overhead")
with config.patch({"triton.cudagraph_skip_dynamic_graphs": True}):
    run(lambda x: x + 4, many, mode="reduce-overhead")
