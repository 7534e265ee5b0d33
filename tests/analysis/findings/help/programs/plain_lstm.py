"""The model is one of torch's own, and unrolls its steps."""

import torch
from torch.export import Dim, export

export(
    torch.nn.LSTM(4, 6, batch_first=True),
    (torch.ones(3, 7, 4),),
    dynamic_shapes=({1: Dim("length", max=512)},),
)
