"""data_dependent: a library must know a count that the user's code selected."""

import torch
from torchvision.ops import batched_nms


class Filter(torch.nn.Module):
    def forward(self, boxes, scores, labels):
        good = torch.where(scores > 0.3)[0]
        boxes, scores, labels = boxes[good], scores[good], labels[good]
        keep = batched_nms(boxes, scores, labels, 0.5)  # cause
        return boxes[keep]


corner = torch.rand(30, 2)
example = (torch.cat([corner, corner + 1], 1), torch.rand(30), torch.randint(3, (30,)))
count = torch.export.Dim("count")
torch.export.export(Filter(), example, dynamic_shapes=({0: count},) * 3)
