"""Small targets with known fates. Tests copy this file into their working directory."""

import torch


def sound():
    return torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.Dropout()), torch.randn(2, 8)


def pinned():
    def forward(x):
        x = x + 1
        torch._dynamo.graph_break()
        return x * [1, 2, 3, 4][x.shape[0]]

    return forward, torch.randn(2, 8)


def wrong_when_larger():
    def forward(x):
        return x * 2 if torch.compiler.is_compiling() and x.shape[0] > 2 else x + 0

    return forward, torch.randn(2, 8)


def wrong_gradient():
    def forward(x):
        return (x + x.detach()) if torch.compiler.is_compiling() else x * 2

    return forward, torch.randn(2, 8)


def wrong_beside_a_mask():
    def forward(x):
        return (x + torch.compiler.is_compiling()) + torch.tensor([-1e9, *[0] * 7])

    return forward, torch.randn(2, 8)


def wrong_and_tiny():
    return (lambda x: x * (2e-12 if torch.compiler.is_compiling() else 1e-12)), torch.randn(2, 8)


def permuted_gradient():
    def forward(x):
        routed = x.flip(1) if torch.compiler.is_compiling() else x
        return x.detach() + (routed - routed.detach())

    return forward, torch.randn(2, 8)


class _BadBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x + 1

    @staticmethod
    def backward(ctx, gradient):
        return gradient.index_select(1, torch.arange(1, 9))


def backward_raises():
    return (lambda x: _BadBackward.apply(x) if torch.compiler.is_compiling() else x + 1), torch.randn(2, 8)


def rounds_less(dropout=0.0):
    """Like a fused kernel, the compiled code keeps an intermediate value in float32."""

    def forward(x):
        wide = x.float() if torch.compiler.is_compiling() else x
        return torch.nn.functional.dropout((wide * 12).sin().to(x.dtype) + x, dropout)

    return forward, (torch.rand(2, 256) - 0.5).mul(2).bfloat16()


def rounds_less_with_dropout():
    return rounds_less(0.5)


def _fold(x):
    if torch.compiler.is_compiling():
        return x.view(x.shape[0], 7)  # the shared fault
    return x + 0


def folds():
    return (lambda x: _fold(x.sin())), torch.randn(2, 8)


def also_folds():
    return (lambda x: _fold(x.cos()) + 1), torch.randn(4, 9)


def broken():
    return torch.nn.Linear(8, 4), torch.randn(2, 5)


def one_size_only():
    return (lambda x: x.view(16) + 1), torch.randn(2, 8)


def unseeded():
    import os

    return (lambda x: x + int.from_bytes(os.urandom(4), "big")), torch.randn(2, 8)
