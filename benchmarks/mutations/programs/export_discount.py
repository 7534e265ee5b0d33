"""Exports a float64 present value of cash flows in the billions. A branch narrows the export."""

import json

import torch
from torch.export import Dim

torch.manual_seed(18)


class PresentValue(torch.nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.register_buffer("rate", torch.tensor(rate, dtype=torch.float64))

    def forward(self, flows):
        years = torch.arange(1, flows.shape[1] + 1, dtype=torch.float64)
        discounted = flows / (1 + self.rate) ** years
        if flows.shape[1] > 16:
            return sum(part.sum(1) for part in discounted.tensor_split([16], dim=1))
        return discounted.sum(1)


example = torch.ones(3, 10, dtype=torch.float64)
program = torch.export.export(PresentValue(0.035), (example,), dynamic_shapes=({1: Dim.AUTO},))
value_of = program.module()
book = {}
for term in (5, 10, 30, 50):
    flows = 1e9 * (1 + torch.rand(3, term, dtype=torch.float64))
    values = value_of(flows)
    book[f"{term}y"] = {"low": values.min().item(), "high": values.max().item(), "total": values.sum().item()}
with open("book.json", "w") as file:
    json.dump(book, file, indent=1)
