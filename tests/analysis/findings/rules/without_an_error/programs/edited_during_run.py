"""Run a copy: it edits itself, as saving a file during a long job does. Expected: the range() line."""

from pathlib import Path

import torch


def f(x):
    y = x + 1
    y = y * 2
    return y.new_ones(list(range(x.shape[0]))[-1])


Path(__file__).write_text("# two new\n# lines\n" + Path(__file__).read_text())
c = torch.compile(f, backend="eager", dynamic=True)
for n in (4, 5):
    c(torch.ones(n, 3))
