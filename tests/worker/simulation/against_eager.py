"""A program for --simulate. It fails if a compiled function's results or gradients differ from eager's."""

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint


def check(function, *shapes, dtype=torch.float32, **options):
    inputs = [torch.randn(shape, dtype=dtype, device="cuda", requires_grad=True) for shape in shapes]
    compiled, eager = torch.compile(function, dynamic=True, **options)(*inputs), function(*inputs)
    weights, tolerance = torch.randn_like(eager), 1e-3 if dtype == torch.float32 else 0.1
    results = [(each, torch.autograd.grad(each, inputs, weights)) for each in (compiled, eager)]
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, factor, x):
        ctx.save_for_backward(x)
        return factor * x * x

    @staticmethod
    def backward(ctx, gradient):
        return None, 4 * gradient * ctx.saved_tensors[0]


def broken(x):
    device = x.device
    torch._dynamo.graph_break()
    return x + torch.ones(x.shape[0], 1, device=device) + torch.arange(x.shape[1])


class Exported(torch.nn.Module):
    def forward(self, x):
        return x.double() + torch.arange(x.shape[0])


heads = (2, 4, 21, 32)
check(lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True), *[heads] * 3, dtype=torch.bfloat16)
check(lambda *qkvm: F.scaled_dot_product_attention(*qkvm), *[heads] * 3, (21, 21))
check(lambda x: F.scaled_dot_product_attention(x, x, x).flatten(1), heads, backend="aot_eager")
with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
    grouped = [heads, (2, 2, 21, 32), (2, 2, 21, 32)]
    check(lambda *qkv: F.scaled_dot_product_attention(*qkv, enable_gqa=True), *grouped, dtype=torch.half)
check(torch.nn.Conv1d(3, 8, 3).cuda(), (4, 3, 16))
check(lambda x, bias: (x + bias).softmax(0), (4, 5), (5,))
check(lambda x: checkpoint(lambda y: y.sin().exp(), x, use_reentrant=False), (4, 5))
check(lambda x: Square.apply(2, x), (4, 5))
check(lambda x: torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (x,)), (4, 5))
check(broken, (4, 5))

example = torch.randn(6)
exported = torch.export.export(Exported(), (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
torch.testing.assert_close(exported.module()(example), Exported()(example))
