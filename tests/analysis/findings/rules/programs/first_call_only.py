"""unknown: a backend fails once, whatever the sizes."""

import itertools

import torch

calls = itertools.count()


def backend(graph, inputs):
    if not next(calls):
        raise RuntimeError("not ready")
    return graph


torch.compile(lambda x: x + 1, backend=backend, dynamic=True)(torch.ones(4))
