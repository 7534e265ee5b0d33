"""Trains a small network with batch norm on images of several sizes, and writes a checkpoint."""

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(12)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 6, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(6)
        self.head = nn.Linear(6, 2)

    def forward(self, images):
        maps = F.relu(self.norm(self.conv(images)))
        pooled = F.avg_pool2d(maps, maps.shape[2:]).flatten(1)
        return self.head(pooled)


net = Net()
fast = torch.compile(net, backend="eager", dynamic=True)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.8, nesterov=True)
steps = 0
for height, width in ((8, 10), (12, 9), (7, 11), (14, 8)) * 2:
    images = torch.randn(5, 3, height, width) + 0.3
    labels = torch.randint(2, (5,))
    optimizer.zero_grad()
    F.cross_entropy(fast(images), labels).backward()
    optimizer.step()
    steps += 1
checkpoint = {"model": net.state_dict(), "optimizer": optimizer.state_dict(), "steps": steps}
torch.save(checkpoint, "checkpoint.pt")
