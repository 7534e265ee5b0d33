"""Expected: a fix that keeps the branch, or none.

"""
import sys, torch, torch.nn.functional as F
class Net(torch.nn.Module):
    def forward(self, x):
        if x.abs().max() > 5:
            x = F.dropout(x.clamp(-5, 5), 0.1)
        return x * 2
torch.manual_seed(0)
print(Net()(torch.tensor([[1.0, 2.0, 3.0]])))
if sys.argv[1:] != ["eager"]:
    model = torch.compile(Net(), backend="eager", fullgraph=True)
    model(torch.randn(4, 3))
