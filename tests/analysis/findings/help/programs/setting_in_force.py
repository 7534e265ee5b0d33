"""The setting for an int attribute is on already, and dynamic=False keeps the int constant."""

import torch

torch._dynamo.config.allow_unspec_int_on_nn_module = True


class Counter(torch.nn.Module):
    def forward(self, x):
        return x + self.step


model = Counter()
compiled = torch.compile(model, backend="eager", dynamic=False)
for step in range(3):
    model.step = step
    compiled(torch.ones(4))
