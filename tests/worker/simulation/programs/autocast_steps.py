"""Mixed-precision training steps, with a graph break and a gradient scaler."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

table, head = torch.nn.Embedding(50, 32).to(DEVICE), torch.nn.Linear(32, 50).to(DEVICE)
optimizer = torch.optim.AdamW([*table.parameters(), *head.parameters()])
scaler = torch.amp.GradScaler(DEVICE)


@torch.compile
def loss_of(ids):
    logits = head(table(ids).relu())
    torch._dynamo.graph_break()
    return torch.nn.functional.cross_entropy(logits, ids)


for count in (6, 9, 14):
    with torch.autocast(DEVICE):
        loss = loss_of(torch.randint(50, (count,), device=DEVICE))
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
