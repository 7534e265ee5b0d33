"""Expected: a finding at each gcd, since a symbolic size broke the graph."""

import math
from math import gcd

import torch


def a(x):
    return x * math.gcd(x.shape[0], 12)  # warning: graph_break call


def b(x):
    return x * gcd(x.shape[0], 12)  # warning: graph_break call


def c(x):
    return x * gcd(x.shape[0], 12)  # warning: graph_break call


for f in (a, b, c):
    g = torch.compile(f, backend="eager", dynamic=True)
    g(torch.ones(5))
    g(torch.ones(7))
