"""unknown_symbol: a ragged size that is made inside the graph is guarded on."""

import torch
import torch.nn.functional as F


@torch.compile(backend="aot_eager")
def encode(flat, edges):
    batch = torch.nested.nested_tensor_from_jagged(flat, edges)
    normed = F.layer_norm(batch, (6,))  # cause
    return normed.values().square().mean()


encode(torch.randn(14, 6, requires_grad=True), torch.tensor([0, 3, 9, 14]))
