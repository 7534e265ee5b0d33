import types

import torch


class Head(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.config = types.SimpleNamespace(kind=None)

    def forward(self, x):
        if self.config.kind is None:
            self.config.kind = "double"
        return x * 2 if self.config.kind == "double" else x


def train(model):
    compiled = torch.compile(torch.nn.Sequential(model), backend="eager")
    for _ in range(3):
        compiled(torch.ones(3))


head = Head()
train(head)
