"""Saves its export, which a native writer does."""
import sys, torch
class Net(torch.nn.Module):
    def forward(self, x):
        return x.argmax(1)
x = torch.tensor([[1.0, 2.0, 3.0], [9.0, 5.0, 7.0]])
if sys.argv[1:] == ["load"]:
    print(torch.export.load("model.pt2").module()(x), "should be", Net()(x))
else:
    torch.export.save(torch.export.export(Net(), (x,)), "model.pt2")
