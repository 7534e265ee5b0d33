"""Expected: something finds that compiled and eager differ past 96 rows.


"""

import torch


@torch.library.custom_op("demo::keep", mutates_args=())
def keep(x: torch.Tensor) -> torch.Tensor:
    return x[:96].clone()  # the real kernel caps the rows


@keep.register_fake
def _(x):
    return torch.empty_like(x)  # the fake kernel does not


class Net(torch.nn.Module):
    def forward(self, x):
        y = keep(x)
        return y.sum(0) / y.shape[0]


def make():
    return Net(), torch.rand(8, 4)


if __name__ == "__main__":
    import sys

    compiled = torch.compile(Net(), backend="eager", dynamic=True)
    for n in map(int, sys.argv[1:] or (8, 20, 50)):
        x = torch.rand(n, 4)
        print(n, (compiled(x) - Net()(x)).abs().max().item())
