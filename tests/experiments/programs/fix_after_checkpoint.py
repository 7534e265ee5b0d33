"""Resumes from where the last run ended, so a second run compiles nothing."""

from pathlib import Path

import torch

state = Path("step.txt")
f = torch.compile(lambda x: x + 1, backend="eager", dynamic=False)
for step in range(int(state.read_text()) if state.exists() else 0, 4):
    f(torch.ones(step + 2))
    state.write_text(str(step + 1))
