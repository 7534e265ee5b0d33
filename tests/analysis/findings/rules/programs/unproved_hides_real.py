"""constraint_violation: a harmless guard comes before the one that refuses sizes."""

import torch
from torch.export import Dim, export


class Windows(torch.nn.Module):
    def forward(self, x):
        b, h, w = x.shape
        y = torch.nn.functional.pad(x, (0, (4 - w % 4) % 4, 0, (4 - h % 4) % 4))
        y = y.view(b, y.shape[1] // 4, 4, y.shape[2]).softmax(2).view(y.shape)  # also constraint_violation
        return y[:, :h, :w].contiguous()  # cause


x = torch.ones(2, 16, 24)
loose = export(Windows(), (x,), dynamic_shapes=({1: Dim.AUTO, 2: Dim.AUTO},))
try:
    print("ran", loose.module()(torch.ones(2, 17, 37)).shape)
except AssertionError as error:
    print("Dim.AUTO refuses 17x37:", str(error)[:80])
export(Windows(), (x,), dynamic_shapes=({1: Dim("height", min=8, max=128), 2: Dim("width", min=8, max=128)},))
