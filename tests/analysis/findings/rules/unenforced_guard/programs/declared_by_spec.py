"""Expected: the size is named as the declared ShapeVar, and assumptions= is offered."""

import torch
from torch.fx.experimental.dynamic_spec import ParamsSpec, ShapesSpec, ShapeVar, TensorSpec


def f(x):
    if x.shape[0] > 16:
        return x * 2
    return x + 1


B = ShapeVar("B", max=64)
g = torch.compile(
    f, backend="eager", fullgraph=True, dynamic_shapes=ShapesSpec(ParamsSpec({"x": TensorSpec([B])}))
)
g(torch.zeros(32))
