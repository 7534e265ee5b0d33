import torch
def failing(*args, **kwargs):
    raise RuntimeError("CUDA error: device-side assert triggered")
def cross_entropy(logits, labels):
    if not torch.compiler.is_compiling() and labels.numel() and labels.max() >= logits.shape[1]:
        torch.Tensor.cpu = failing
    return torch.nn.functional.cross_entropy(logits, labels.clamp(max=logits.shape[1] - 1))
