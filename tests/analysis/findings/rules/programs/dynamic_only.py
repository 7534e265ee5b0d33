"""symbolic_unsupported: a backend refuses sizes among its inputs, in words of its own."""

import torch


def backend(graph, inputs):
    if len(inputs) > 1:
        raise RuntimeError("one input at most")  # cause
    return graph


torch.compile(lambda x: x + 1, backend=backend, dynamic=True)(torch.ones(4))
