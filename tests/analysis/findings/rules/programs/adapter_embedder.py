"""constraint_violation: a table is cut to a plain int."""

import torch


class Router:
    def __init__(self):
        self.table = torch.zeros(64, dtype=torch.long)
        self.live = 0

    def slots(self):
        return self.table[: self.live]  # cause


class Embedder(torch.nn.Module):
    def __init__(self, router):
        super().__init__()
        self.router = router
        self.words = torch.nn.Embedding(50, 8)
        self.adapters = torch.nn.Embedding(4, 8)

    def forward(self, tokens):
        slots = self.router.slots()
        base = self.words(tokens)
        extra = self.adapters(slots)
        return base + extra


router = Router()
model = torch.compile(Embedder(router), backend="eager", fullgraph=True)
for count in (12, 20):
    tokens = torch.randint(50, (count,))
    router.live = count
    torch._dynamo.mark_dynamic(tokens, 0)
    model(tokens)
