"""After an index out of range every copy to the host fails, as on CUDA."""
import torch
from like_cuda import cross_entropy
@torch.compile(backend="eager", dynamic=True)
def loss(logits, labels):
    return cross_entropy(logits, labels)
for rows in (5, 6):
    loss(torch.randn(rows, 3), torch.arange(rows) % 3)
