"""Expected (--simulate h100): a warning that reduce-overhead records one CUDA graph for each of these 60 sizes."""

import torch


@torch.compile(mode="reduce-overhead", dynamic=True)
def f(x):
    return x.sin() + 1


for n in range(10, 70):
    f(torch.ones(n, device="cuda"))  # warning: recompile cuda_graphs
