"""Expected: differs, since the patch removes optimizer.step(): the model no longer trains.

"""
import torch
torch.manual_seed(0)
net = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
opt = torch.optim.AdamW(net.parameters(), lr=1e-4)
@torch.compile(backend="eager")
def loss_of(x):
    return (net(x) - x.sum(1, keepdim=True)).square().mean()
for step in range(3000):
    opt.zero_grad()
    loss = loss_of(torch.randn(64 + step % 4, 8))
    loss.backward()
    opt.step()
print(loss.item())
