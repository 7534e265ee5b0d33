import torch
import torch.nn as nn
from torch.export import Dim


class ProposalHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.objectness = nn.Conv2d(3, 1, 3, padding=1)
        self.register_buffer("cells", torch.cartesian_prod(torch.arange(6.0), torch.arange(6.0)))

    def forward(self, images):
        sizes = [image.shape[-2:] for image in images]
        anchors = torch.stack([self.cells / height for height, _ in sizes])
        best = self.objectness(images).flatten(1).topk(4).indices
        return anchors.gather(1, best[..., None].expand(-1, -1, 2))


torch.manual_seed(0)
model = ProposalHead().eval()
batch = Dim("batch", min=2, max=16)
program = torch.export.export(model, (torch.randn(3, 3, 6, 6),), dynamic_shapes=({0: batch},))
for n in (3, 5, 8):
    corners = program.module()(torch.randn(n, 3, 6, 6))
    print(corners.shape, round(corners.sum().item(), 3))
