"""Expected: a warning that the compile failed, with its message."""

import torch

torch._dynamo.config.suppress_errors = True


def backend(graph, inputs):
    raise AssertionError("cannot lower size Max(1, s77//2)")


torch.compile(lambda x: x + 1, backend=backend, dynamic=True)(torch.ones(4))
