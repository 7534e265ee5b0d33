"""Each marked line breaks the graph only because a size is symbolic."""

import fractions
import math
import random

import torch


def block(rows):
    return math.isqrt(rows)  # warning: graph_break call


def in_helper(x):
    return x * block(x.shape[0] * 2)


def in_loop(x):
    for step in (2, 3):
        x = x * math.lcm(x.shape[0], step)  # warning: graph_break call
    return x


def as_text(x):
    label = str(x.shape[0])  # warning: graph_break call
    return x * len(label)


def formatted(x):
    return x * len("%d" % x.shape[0])  # noqa: UP031  # warning: graph_break call


def split(x):
    whole, rest = divmod(x.shape[0], 4)  # warning: graph_break call
    return x * whole + rest


def by_length(x):
    parts = sorted([x, x[:3] + 1], key=lambda each: each.shape[0])  # warning: graph_break ordering
    return torch.cat(parts)


def longest(x):
    return max([x, x.new_ones(6)], key=len) + 1  # warning: graph_break ordering


def inside_python(x):
    return x * fractions.Fraction(x.shape[0], 2).numerator  # warning: graph_break call


def drawn(x):
    return x * random.randint(0, x.shape[0])  # warning: graph_break call


def result_is_pinned(x):
    count = math.gcd(x.shape[0], 60)  # warning: graph_break call
    return torch.cat([x for _ in range(count)])


for function in (in_helper, in_loop, as_text, formatted, split, by_length, longest, inside_python, drawn):
    compiled = torch.compile(function, backend="eager", dynamic=True)
    for rows in (5, 12):
        compiled(torch.ones(rows))
compiled = torch.compile(result_is_pinned, backend="eager")
for rows in (4, 5, 6, 10):
    compiled(torch.ones(rows))
