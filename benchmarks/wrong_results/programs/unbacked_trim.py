"""Large samples lose their extremes. For an unbacked size the test is taken to be false."""

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

torch.manual_seed(0)
SIZES = (8, 15, 24)


def model(values):
    total, count = values.sum(), values.shape[0]
    if guard_or_false(count >= 50):  # cause
        total, count = total - values.max() - values.min(), count - 2
    return total / count


def make_input(count):
    values = torch.randn(count).exp()
    torch._dynamo.decorators.mark_unbacked(values, 0)
    return values


fast = torch.compile(model, backend="aot_eager", fullgraph=True)
for size in SIZES:
    print(size, fast(make_input(size)).item())
