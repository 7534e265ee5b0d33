"""Expected: differs or unknown, since the patch deletes dropout from training.

"""
import torch, torch.nn.functional as F
torch.manual_seed(0)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = torch.nn.Linear(8, 16), torch.nn.Linear(16, 1)
    def forward(self, x):
        h = F.dropout(self.a(x).relu(), 0.5, self.training)
        return self.b(h)
net = Net()
model = torch.compile(net, backend="eager", dynamic=False)
opt = torch.optim.SGD(net.parameters(), 0.1)
data = [torch.randn(n, 8) for n in (4, 5, 6)]
for x in data:
    opt.zero_grad(); model(x).square().mean().backward(); opt.step()
net.eval()
with torch.no_grad():
    print(model(data[0]))
