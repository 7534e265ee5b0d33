"""Graph breaks that static sizes have too, and frames that Dynamo skips."""

import bisect
import math

import torch


@torch.compiler.disable
def eager(rows):
    return rows


def prints(x):
    print(x.shape[0])
    print(str(x.shape[0]))
    return x + 1


def reads(x):
    return x * (x.sum().item() + x.shape[0])


def branches(x):
    for _ in range(2):
        x = x + 1 if x.sum() > x.shape[0] else x
    return x


def disabled(x):
    return x * eager(x.shape[0]) * bisect.bisect([1, 8], x.shape[0])


def with_tensor(x):
    return x * math.gcd(x.sum().int(), x.shape[0])


def by_data(x):
    return sorted([x, x + 1], key=lambda each: each.sum())[0] * x.shape[0]


def key_branches(x):
    return x * max(x.shape[0], 3, key=lambda size: 1 if x.sum() > size else 0)


def raises(x):
    raise ValueError(str(x.shape[0]))


for function in (prints, reads, branches, disabled, with_tensor, by_data, key_branches):
    torch.compile(function, backend="eager", dynamic=True)(torch.ones(5))
try:
    torch.compile(raises, backend="eager", dynamic=True)(torch.ones(5))
except ValueError:
    print("as expected")
torch.compile(lambda x: x * math.gcd(x.shape[0], 12), backend="eager")(torch.ones(5))
with torch._dynamo.config.patch(capture_scalar_outputs=True):
    torch.compile(lambda x: x * len(str(x.sum().long().item())), backend="eager", dynamic=True)(torch.ones(5))
