"""torch.onnx.export tries a non-strict export and then a strict one."""

import contextlib

import torch


class OnlyStrict(torch.nn.Module):
    def forward(self, x):
        if not torch.compiler.is_dynamo_compiling():
            raise KeyError("not like this")
        return x + 1


class Neither(torch.nn.Module):
    def forward(self, x):
        raise KeyError("no such head")


torch.onnx.export(OnlyStrict().eval(), (torch.ones(4),), dynamo=True)
with contextlib.suppress(Exception):
    torch.onnx.export(Neither().eval(), (torch.ones(4),), dynamo=True)
