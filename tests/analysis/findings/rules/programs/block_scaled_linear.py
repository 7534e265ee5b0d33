"""shape_mismatch: a fake kernel is wrong, far from where that shows."""

import torch
import torch.nn.functional as F


@torch.library.custom_op("tiles::project", mutates_args=())
def project(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    rows = x.shape[0]
    wide = F.pad(x, (0, 0, 0, -rows % 4))
    return (wide @ w)[:rows].clone()


@project.register_fake
def _(x, w):
    rows = x.shape[0] + -x.shape[0] % 4
    return x.new_empty(rows, w.shape[1])  # cause


@torch.compile(backend="aot_eager", fullgraph=True)
def layer(x, w):
    y = project(x, w)
    y = y.relu()
    return y.view(x.shape[0], 2, 3)


w = torch.randn(5, 6)
for rows in (8, 16, 10):
    x = torch.randn(rows, 5)
    torch._dynamo.mark_dynamic(x, 0)
    layer(x, w)
