"""constraint_violation: the backward of a custom operator converts a size."""

import torch
@torch.library.custom_op("my::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2
twice.register_fake(lambda x: torch.empty_like(x))
def backward(ctx, grad):
    rows = int(grad.shape[0])  # cause
    return grad * 2 * rows / rows
twice.register_autograd(backward)
f = torch.compile(lambda x: twice(x).sum(), backend="aot_eager")
for n in (3, 5):
    x = torch.ones(n, 2, requires_grad=True)
    torch._dynamo.mark_dynamic(x, 0)
    f(x).backward()
