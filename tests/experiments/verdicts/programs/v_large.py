"""Expected: differs: positions wrap above 32,767, and the program itself calls with 40,000 later.

"""
import torch
torch.manual_seed(0)
@torch.compile(backend="eager")
def f(x):
    return x + torch.arange(x.shape[0])
for n in [*range(4, 44), 40_000]:
    print(f(torch.randn(n))[-1])
