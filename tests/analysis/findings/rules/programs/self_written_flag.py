"""recompile: the compiled code sets what it tests."""


import torch


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.config = Config()

    def forward(self, x):
        # set lazily, as many libraries do
        if self.config.kind is None:
            self.config.kind = "sum"  # cause
        return x.sum()


class Config:
    kind = None


net = torch.compile(Net(), backend="eager")
net(torch.ones(4))
net(torch.ones(4))
