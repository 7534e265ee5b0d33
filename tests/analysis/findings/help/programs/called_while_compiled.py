"""A graph break makes torch compile the helper by itself, so its caller is compiled code."""

import torch

LENGTHS = [3, 5]


def helper(part):
    doubled = part * 2
    torch._dynamo.graph_break()
    return doubled.sum()


@torch.compiler.disable
def take(x):
    return x[: LENGTHS.pop()].clone()


@torch.compile(backend="eager")
def f(x):
    piece = take(x)
    return helper(piece)


f(torch.ones(8))
f(torch.ones(8))
