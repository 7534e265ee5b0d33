"""Expected: the report lists the guard, which `why` shows."""

import os

import torch


def backend(gm, inputs):
    os.kill(os.getpid(), 9)


def f(x):
    return x + 1 if x.shape[0] % 7 == 2 else x


torch.compile(f, backend=backend, dynamic=True)(torch.ones(9))
