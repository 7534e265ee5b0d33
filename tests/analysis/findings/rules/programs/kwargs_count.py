"""recompile: a keyword comes and goes behind a decorator."""

import functools
import torch


def passthrough(func):
    @functools.wraps(func)
    def wrapper(*args, **kwargs):
        return func(*args, **kwargs)
    return wrapper


@passthrough
def f(x, mask=None):
    return x.sum() if mask is None else (x * mask).sum()


g = torch.compile(f, backend="eager", dynamic=True)
g(x=torch.ones(4))
g(x=torch.ones(4), mask=torch.ones(4))  # cause
