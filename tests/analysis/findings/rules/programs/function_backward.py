"""specialization: the backward of an autograd.Function loops over a size."""

import torch
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.rows = x.shape[0]
        return x * 2
    @staticmethod
    def backward(ctx, grad):
        return torch.stack([grad[i] * 2 for i in range(ctx.rows)])  # cause
f = torch.compile(lambda x: Scale.apply(x).sum(), backend="aot_eager")
for n in (3, 5, 7):
    f(torch.ones(n, 2, requires_grad=True)).backward()
