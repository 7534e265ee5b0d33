"""A small convolutional network in training, with a dynamic batch."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

layers = torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU(), torch.nn.MaxPool2d(2)
network = torch.compile(torch.nn.Sequential(*layers).to(DEVICE))
for batch in (4, 20):
    images = torch.randn(batch, 3, 16, 16, device=DEVICE)
    torch._dynamo.mark_dynamic(images, 0)
    network(images).sum().backward()
