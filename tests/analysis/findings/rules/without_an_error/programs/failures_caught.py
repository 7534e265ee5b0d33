"""Compiles that fail in several ways, none of which ends the program."""

import contextlib

import torch


def failing(error):
    def backend(graph, inputs):
        raise error

    return backend


class Refuses(torch.nn.Module):
    def forward(self, x):
        raise KeyError("no such head")


def branches(x):
    return x + 1 if x.sum() > 0 else x


def prints(x):
    print("step")
    return x + 1


with contextlib.suppress(Exception):
    torch.export.export(Refuses(), (torch.ones(4),))
for function in (branches, prints):
    with contextlib.suppress(Exception):
        torch.compile(function, backend="eager", fullgraph=True)(torch.ones(4))
with contextlib.suppress(Exception):
    asserts = failing(RuntimeError("Runtime assertion failed for expression u0 >= 1 on node 'ge'"))
    torch.compile(lambda x: x - 1, backend=asserts)(torch.ones(4))
torch._dynamo.config.suppress_errors = True
broken = failing(OSError("no compiler"))
for function in (lambda x: x * 2, lambda x: x * 3, lambda x: x * 4):
    torch.compile(function, backend=broken)(torch.ones(4))
