"""Online logistic regression for 3,000 steps, with a late drop of the learning rate."""

import torch
import torch.nn.functional as F

torch.manual_seed(15)
truth = torch.tensor([1.5, -2.0, 0.5, 1.0])
model = torch.nn.Linear(4, 1, bias=False)
rate = 0.05


@torch.compile(backend="eager", dynamic=False)
def log_loss(x, clicked):
    logits = model(x).squeeze(1)
    return F.binary_cross_entropy_with_logits(logits, clicked)


for step in range(3000):
    size = 16 + step % 3 if step < 2900 else 96
    x = torch.randn(size, 4)
    clicked = torch.bernoulli(torch.sigmoid(x @ truth))
    loss = log_loss(x, clicked)
    (gradient,) = torch.autograd.grad(loss, model.weight)
    if step == 2500:
        rate *= 0.1
    with torch.no_grad():
        model.weight -= rate * gradient
    if step % 1000 == 999:
        print(f"step {step + 1}: loss {loss.item():.5f}")
print("weights", *(f"{value:.5f}" for value in model.weight[0].tolist()))
