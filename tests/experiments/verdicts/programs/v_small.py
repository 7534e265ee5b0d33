"""Expected: differs: forces in SI units change sign, bf16 values are 4% off, and float64 values pass through float16.

"""
import torch
torch.manual_seed(0)
@torch.compile(backend="eager")
def force(r):
    return 6.674e-11 / (1 + r.square().sum(1))
@torch.compile(backend="eager")
def half(x):
    return x * 1.0
@torch.compile(backend="eager")
def double(x):
    return x.tanh()
for n in (4, 5, 6):
    print(force(torch.randn(n, 3)), half(torch.randn(n, 3).bfloat16()), double(torch.randn(n, 3).double()))
