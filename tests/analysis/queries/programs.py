"""Small functions that several tests compile."""

import torch


def plain(x):
    return x * 2


def windowed(x):
    if x.shape[1] % 8 == 0:
        x = x + 1
    if x.shape[0] < 16:
        x = x * 2
    return x


def pinned(x):
    return x * torch.ones(4, 1)


def broken(x):
    y = x[1:] * 2
    torch._dynamo.graph_break()
    return y + 1 if y.shape[0] % 2 else y - 1


def marked(*sizes, dimension=0, mark=torch._dynamo.maybe_mark_dynamic, **limits):
    x = torch.ones(sizes)
    mark(x, dimension, **limits)
    return x
