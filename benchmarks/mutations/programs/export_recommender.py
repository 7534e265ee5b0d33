"""Exports a float16 recommender to a file. Its example has one user, so the batch size is fixed."""

import torch
from torch import nn
from torch.export import Dim

torch.manual_seed(19)


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.users = nn.Embedding(50, 8)
        self.items = nn.Parameter(torch.randn(20, 8))
        self.popularity = nn.Parameter(torch.rand(20))

    def forward(self, ids):
        affinity = self.users(ids) @ self.items.T
        return torch.sigmoid(affinity / 3 + self.popularity)


model = Recommender().half()
example = torch.zeros(1, dtype=torch.long)
program = torch.export.export(model, (example,), dynamic_shapes=({0: Dim.AUTO},))
torch.export.save(program, "recommender.pt2")
recommend = torch.export.load("recommender.pt2").module()
with torch.no_grad(), open("scores.csv", "w") as file:
    for count in (3, 8, 5):
        ids = torch.randint(50, (count,))
        for user, scores in zip(ids.tolist(), recommend(ids), strict=True):
            print(user, *(f"{score:.4f}" for score in scores[:6].tolist()), sep=",", file=file)
