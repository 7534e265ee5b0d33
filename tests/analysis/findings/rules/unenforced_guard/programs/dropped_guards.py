"""Expected: a warning that nothing enforces x.shape[0] > 16."""

import torch


def f(x):
    if x.shape[0] > 16:
        return x * 2
    return x + 1


g = torch.compile(
    f,
    backend="eager",
    dynamic=True,
    fullgraph=True,
    options={"guard_filter_fn": torch.compiler.skip_all_guards_unsafe},
)
g(torch.zeros(64))
print("compiled", g(torch.zeros(4)), "eager", f(torch.zeros(4)))
