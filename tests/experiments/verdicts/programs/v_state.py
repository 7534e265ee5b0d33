"""Expected: differs: the patch stops a running mean (a plain tensor attribute), a counter and a log from being kept, and renames a key of the result.

"""
import torch
torch.manual_seed(0)
SEEN = []
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(8)
        self.saw_data = False
    def forward(self, x):
        self.total += x.sum(0)
        self.saw_data = True
        SEEN.append(x.mean())
        return {"logits": x * 2, "hidden": x + 1}
net = Net()
model = torch.compile(net, backend="eager")
for n in (4, 5, 6):
    out = model(torch.randn(n, 8))
print(net.total, net.saw_data, SEEN, list(out))
