"""Functions that each make one request. A comment at the end of a line is a label for the tests."""

import bisect
import functools
import math
import operator
import os
import zlib
from concurrent.futures import ThreadPoolExecutor

import torch

dynamic = functools.partial(torch.compile, backend="eager", dynamic=True)


@dynamic
def scaled(x, factor=2):
    return x * factor


@dynamic
def blocked(x):
    if x.shape[1] % 8 == 0:  # blocks
        return x + 1
    return x - 1


def branching(batch, length):
    if batch * length > 10_000:
        raise ValueError("too many tokens")  # refuses
    return blocked(torch.ones(batch, length + 3))


@dynamic
def _needle(x):
    return x + 1 if x.numel() == 29 * 401 else x - 1


def needle_in_graph(batch, length):
    return _needle(torch.ones(batch, length))


def needle_in_python(batch, length):
    return scaled(torch.ones(batch, length, dtype=torch.half if batch * length == 29 * 401 else None))


def needle_out_of_sight(batch, length):
    is_rare = zlib.crc32(b"%d %d" % (batch, length)) == zlib.crc32(b"29 401")  # unread
    return scaled(torch.ones(batch, length, dtype=torch.half if is_rare else None))


def needle_in_late_round(batch, length):
    x = torch.ones(batch, 40)
    for step in range(20):
        if batch * length * (step // 19) == 29 * 401:
            x = x.half()
    return scaled(x)


def needle_in_lookup(batch, length):
    return scaled(torch.ones(batch, length, dtype={(29, 401): torch.half}.get((batch, length))))


_WIDTHS = [1 if each == 29 * 401 else 8 for each in range(32 * 512)]


def needle_in_table(batch, length):
    return scaled(torch.ones(batch, length, _WIDTHS[batch * length]))


@dynamic
def _by_ratio(x, ratio):
    return x + 1 if ratio == 29 / 401 else x - 1


def needle_in_float(batch, length):
    return _by_ratio(torch.ones(batch, length), operator.truediv(batch, length))


@dynamic
def _by_stride(x):
    return x + 1 if x.is_contiguous() else x - 1


def sliced(batch, length):
    return _by_stride(torch.ones(batch, 512)[:, :length])


@dynamic
def _broken(x):
    y = x.flatten() * 2
    torch._dynamo.graph_break()
    return y + 1 if y.shape[0] == 29 * 401 else y - 1


def after_break(batch, length):
    return _broken(torch.ones(batch, length))


def by_table(batch, length):
    return _needle(torch.ones(batch, 3 * length)[:, ::2].clone())


@torch.compile(backend="eager")
def _automatic(x):
    return x * 2


def automatic(batch, length):
    return _automatic(torch.ones(batch, length))


@torch.compile(backend="eager")
def _by_flag(x, flag):
    return x + 1 if flag else x - 1


def flagged(length, flag):
    return _by_flag(torch.ones(length), bool(flag))


_longest = 0


def outgrowing(length):
    global _longest
    _longest = max(_longest, length)
    return _automatic(torch.ones(_longest, 3))


@dynamic
def _masked(x, **options):
    return x * sum(options.values(), 1)


def masking(length):
    x = torch.ones(length)
    return _masked(x, **({"mask": x} if length > 9 else {}))  # masks


def decoding(batch, steps):
    cache = torch.ones(batch, 5)
    for _ in range(steps):
        blocked(cache)
        cache = torch.cat([cache, cache[:, :1]], 1)


@dynamic
def _unrolled(x):
    for row in range(x.shape[0]):  # pins
        x = x + row
    return x


def pinned(batch, length):
    return _unrolled(torch.ones(batch, length))


@torch.compile(backend="eager", dynamic=False)
def _static(x):
    return x * 2


def bucketed(length):
    sizes = [16, 64, 512]
    return _static(torch.ones(sizes[bisect.bisect_left(sizes, length)]))


def powers(length):
    return _static(torch.ones(2 ** math.ceil(math.log2(length))))


_POSITIONS = torch.ones(400)


def limited(batch, length):
    return blocked(torch.ones(batch, length) + _POSITIONS[:length])  # too long


_served = []


def counting(batch, length):
    _served.append(batch)
    return scaled(torch.ones(batch, length, dtype=torch.half if len(_served) > 10**6 else None))  # counts


@dynamic
def _selecting(x):
    return x[x > 0].sum() + x.sum().item()  # selects


def by_data(batch, length):
    return _selecting(torch.ones(batch, length))


@torch.compile(backend="eager")
def _idle(x):
    return x + 1 if x.shape[0] > 4 else x


def given_up(batch):
    return _idle(torch.ones(batch))


_pool = ThreadPoolExecutor(1)
_pool.submit(int).result()


def on_another_thread(batch, length):
    return _pool.submit(_needle, torch.ones(batch, length)).result()


def uncompiled(batch):
    return torch.ones(batch)


def crashing(batch):
    scaled(torch.ones(batch))
    if batch == 7:
        os._exit(3)
