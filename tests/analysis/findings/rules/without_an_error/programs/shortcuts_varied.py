"""guard_or_false and guard_or_true, where they drop a case and where they do not."""

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false, guard_or_true


@torch.library.custom_op("silent::same", mutates_args=())
def same(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


@same.register_fake
def _(x):
    return x.new_empty(0) if guard_or_false(x.numel() == 0) else torch.empty_like(x)


def asked_before(x):
    kept = x[x > 0]
    total = same(kept).sum()
    return total * 0 if guard_or_false(kept.numel() == 0) else total  # warning: data_dependent shortcut


def in_loop(x):
    for level in (0, 1):
        if guard_or_true(x[x > level].shape[0] > 2):  # warning: data_dependent shortcut
            x = x + 1
    return x


def checked(x):
    kept = x[x > 0]
    torch._check(kept.numel() > 1)
    if guard_or_false(kept.numel() == 0) or guard_or_false(kept.numel() > 4):
        return x
    torch._check(kept.numel() <= 4)
    return kept


def on_size(x):
    return x if guard_or_false(x.shape[0] == 100) else x + 1


def by_operators(x):
    kept = x[x > 0]
    return same((kept[:, None] * x).t().contiguous().reshape(-1))


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


x = torch.tensor([2.0, 2, 2, 0, 0, 0])
for function in (asked_before, in_loop, checked, on_size, by_operators):
    torch.compile(function, backend="eager", dynamic=True, fullgraph=True)(x)
    torch.export.export(Module(function), (x,))
