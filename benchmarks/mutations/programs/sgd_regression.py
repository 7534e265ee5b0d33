"""Fits a float64 regression with SGD and momentum, on batches of uneven sizes."""

import torch

torch.manual_seed(9)
features = torch.randn(90, 5, dtype=torch.float64)
targets = features @ torch.arange(1.0, 6.0, dtype=torch.float64) + 0.5
model = torch.nn.Linear(5, 1, dtype=torch.float64)
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)


@torch.compile(backend="aot_eager", dynamic=False)
def objective(x, y):
    residual = model(x).squeeze(1) - y
    return residual.square().mean() + 1e-3 * model.weight.square().sum()


for epoch in range(4):
    order = torch.randperm(90)
    for rows in order.split([32, 24, 20, 14]):
        optimizer.zero_grad()
        loss = objective(features[rows], targets[rows])
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.8f}")
print("bias", model.bias.item())
