"""A custom operator keeps every second sample. Its fake kernel is one short for odd lengths."""

import torch

torch.manual_seed(0)
SIZES = (32, 48, 80)


@torch.library.custom_op("signals::decimate", mutates_args=())
def decimate(samples: torch.Tensor) -> torch.Tensor:
    return samples[::2].clone()


@decimate.register_fake
def _(samples):
    return samples.new_empty(samples.shape[0] // 2)  # cause


def model(samples):
    kept = decimate(samples)
    return kept.square().sum() / kept.shape[0]


def make_input(length):
    return torch.randn(length)


fast = torch.compile(model, backend="aot_eager", dynamic=True)
for size in SIZES:
    print(size, fast(make_input(size)).item())
