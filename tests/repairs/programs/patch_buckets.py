import torch
import torch.nn as nn
from torch.export import Dim


class PatchPositions(nn.Module):
    def __init__(self, slots=6):
        super().__init__()
        self.table = nn.Embedding(slots, 4)
        self.register_buffer("edges", torch.arange(1, slots) / slots)

    def forward(self, valid):
        stride = 1.0 / valid.sum()
        centres = torch.arange(0.0, 0.9999, stride)
        return self.table(torch.bucketize(centres, self.edges, right=True))


torch.manual_seed(0)
model = PatchPositions().eval()
program = torch.export.export(model, (torch.arange(9) < 5,), dynamic_shapes=({0: Dim.DYNAMIC},))
for width, used in [(9, 5), (12, 7), (16, 11)]:
    out = program.module()(torch.arange(width) < used)
    print(out.shape, round(out.sum().item(), 3))
