"""Deletes and saves checkpoints in a project that is also HF_HOME."""
import shutil, torch
shutil.rmtree("runs/old", ignore_errors=True)
m = torch.nn.Linear(3, 2)
f = torch.compile(m, backend="eager")
for n in range(2, 200):
    f(torch.randn(n, 3))
    torch.save({"step": n}, "runs/best.pt")
