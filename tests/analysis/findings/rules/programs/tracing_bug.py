"""not_shape: a backend refuses every graph."""

import torch


def backend(graph, inputs):
    raise RuntimeError("no kernel")


torch.compile(lambda x: x + 1, backend=backend, dynamic=True)(torch.ones(4))
