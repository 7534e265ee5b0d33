"""shape_mismatch: a backward forgets that its forward cropped."""

import torch
class Crop(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x[1:] * 2
    @staticmethod
    def backward(ctx, grad):
        return grad * 2  # cause
f = torch.compile(lambda x: Crop.apply(x).sum(), backend="aot_eager", dynamic=True)
f(torch.ones(5, 2, requires_grad=True)).backward()
