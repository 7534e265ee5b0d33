"""constraint_violation: one line has a real guard and an unproved one."""

import torch
import torch.nn.functional as F
from torch.export import Dim, export


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.enter = torch.nn.Conv2d(3, 4, 3, padding=1)
        self.leave = torch.nn.Conv2d(8, 3, 3, padding=1)

    def forward(self, image):
        height = image.shape[2]
        extra = (8 - height % 8) % 8
        fine = self.enter(F.pad(image, (0, 0, 0, extra)))
        coarse = F.max_pool2d(fine, 2)
        back = F.interpolate(coarse, scale_factor=2.0)
        return self.leave(torch.cat([fine, back], 1))[:, :, :height]  # cause


shapes = ({2: Dim("height", min=16, max=128)},)
program = export(Net(), (torch.randn(1, 3, 21, 16),), dynamic_shapes=shapes)
program.module()(torch.randn(1, 3, 35, 16))
