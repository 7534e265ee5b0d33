"""Keeps Inductor's cache in the project."""
import os
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.abspath("compile_cache")
import torch
@torch.compile()
def f(x):
    return x.sin() + 1
for size in (5, 7):
    f(torch.ones(size))
