"""Trains a token tagger with dropout, then evaluates it."""

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(11)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(30, 12)
        self.drop = nn.Dropout(0.2)
        self.head = nn.Linear(12, 5)

    def forward(self, tokens):
        places = torch.tensor([i / tokens.shape[1] for i in range(tokens.shape[1])])
        hidden = self.words(tokens) + places[:, None]
        context = hidden.mean(1, keepdim=True)
        return self.head(self.drop(hidden + 0.5 * context))


tagger = Tagger()
fast = torch.compile(tagger, backend="eager", dynamic=True)
optimizer = torch.optim.Adam(tagger.parameters(), lr=0.01)
for length in (6, 9, 7, 11) * 4:
    tokens = torch.randint(30, (4, length))
    loss = F.cross_entropy(fast(tokens).flatten(0, 1), (tokens % 5).flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
tagger.eval()
with torch.no_grad():
    held_out = torch.randint(30, (8, 10))
    score = F.cross_entropy(fast(held_out).flatten(0, 1), (held_out % 5).flatten())
print(f"held-out loss {score.item():.6f}")
