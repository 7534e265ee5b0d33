"""shape_mismatch: two jagged inputs have offsets of their own."""

import torch


def pack(rows):
    return torch.nested.as_nested_tensor(rows, layout=torch.jagged)


@torch.compile(backend="eager", fullgraph=True)
def error(guess, truth):
    gap = guess - truth
    return gap.values().abs().mean()


lengths = (3, 5, 2)
guess = pack([torch.randn(n, 4) for n in lengths])
truth = pack([torch.randn(n, 4) for n in lengths])  # cause
error(guess, truth)
