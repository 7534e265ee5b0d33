import torch
from torch import nn
from torch.export import Dim


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2)

    def forward(self, frames, lengths):
        padding = torch.arange(int(lengths.max().item()))[None] >= lengths[:, None]
        h = frames.transpose(0, 1)
        h = h + self.attention(h, h, h, key_padding_mask=padding, need_weights=False)[0]
        return h.transpose(0, 1)


example = (torch.randn(3, 10, 8), torch.tensor([10, 7, 4]))
program = torch.export.export(Block().eval(), example, dynamic_shapes=({1: Dim.DYNAMIC}, None))
print(program.module()(torch.randn(3, 14, 8), torch.tensor([5, 14, 9])).shape)
