"""For a GPU: a scheduler changes a float inside torch.optim."""

import torch

model = torch.nn.Linear(8, 8, bias=False).cuda()
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
sched = torch.optim.lr_scheduler.ExponentialLR(opt, 0.9)


@torch.compile
def step():
    opt.step()


for _ in range(5):
    model(torch.randn(4, 8, device="cuda")).sum().backward()
    step()
    sched.step()
