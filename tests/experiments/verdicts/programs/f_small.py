"""Expected: a fix that keeps the branch, as torch.where or torch.cond.

"""
import sys, torch
class Gravity(torch.nn.Module):
    def forward(self, r):
        force = 6.674e-11 / (1 + r.square().sum(1))   # newtons
        if r.mean() < 0:
            force = -force
        return force
r = -torch.ones(4, 3)
print(Gravity()(r), Gravity()(-r))
if sys.argv[1:] != ["eager"]:
    torch.export.export(Gravity(), (r,))
