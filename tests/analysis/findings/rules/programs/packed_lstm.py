"""data_dependent: the batch size is read from a PackedSequence."""

import torch
from torch.export import Dim, export


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(4, 6, batch_first=True)

    def forward(self, x, lengths):
        return self.lstm(torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True))[1][0]  # cause


export(Tagger(), (torch.ones(3, 7, 4), torch.tensor([7, 5, 2])), dynamic_shapes=({1: Dim.DYNAMIC}, None))
