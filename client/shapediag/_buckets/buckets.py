"""The sizes to pad requests to, so that a given number of static graphs waste least."""

from __future__ import annotations

import bisect
import itertools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from shapediag._buckets.traffic import read_traffic
from shapediag_proto.errors import Error
from shapediag_proto.v1 import cover_pb2 as pb

_MOST_GRAPHS = 1024


def buckets(traffic: str | os.PathLike[str] | bytes, graphs: int, *, column: str | None = None) -> pb.Buckets:
    """The best `graphs` sizes for observed traffic, which is the path of a file or its content."""
    name = "the traffic" if isinstance(traffic, bytes) else os.fspath(traffic)
    try:
        content = traffic if isinstance(traffic, bytes) else Path(name).read_bytes()
    except OSError as error:
        raise Error.from_os(f"read {name}", error) from None
    return buckets_of(content, name, graphs, [column] if column else [])


def buckets_of(content: bytes, name: str, graphs: int, columns: Sequence[str]) -> pb.Buckets:
    if not 1 <= graphs <= _MOST_GRAPHS:
        raise Error(f"--graphs must be from 1 to {_MOST_GRAPHS:,}")
    column, counts = read_traffic(content, name, columns)
    if 2 * max(*counts, 1) * counts.total() >= 2**63:
        raise Error(f"the sizes and counts in {name} are too large")
    powers = sorted({size and 1 << (size - 1).bit_length() for size in counts})
    return pb.Buckets(
        column=column,
        requests=counts.total(),
        best=_padding(counts, best_sizes(counts, graphs)),
        powers_of_two=_padding(counts, powers),
    )


def _padding(counts: Mapping[int, int], sizes: list[int]) -> pb.Padding:
    taken = Counter[int]()
    for size, count in counts.items():
        taken[sizes[bisect.bisect_left(sizes, size)]] += count
    padded = sum(size * count for size, count in taken.items())
    wasted = padded - sum(size * count for size, count in counts.items())
    share = wasted / padded if padded else 0
    return pb.Padding(sizes=sizes, counts=[taken[each] for each in sizes], wasted=wasted, wasted_share=share)


def best_sizes(counts: Mapping[int, int], graphs: int) -> list[int]:
    """Exact, in time proportional to `graphs` times the number of distinct sizes."""
    sizes = sorted(counts)
    if len(sizes) <= graphs:
        return sizes
    # The requests below each position, and the least that they take up when padded to the buckets so far.
    below = [0, *itertools.accumulate(counts[each] for each in sizes)]
    cost = [0, *(size * count for size, count in zip(sizes, below[1:], strict=True))]
    cuts = []
    for _ in range(graphs - 1):
        cost, cut = _with_one_more(sizes, below, cost)
        cuts.append(cut)
    ends = [len(sizes)]
    for cut in reversed(cuts):
        ends.append(cut[ends[-1]])
    return sorted({sizes[end - 1] for end in ends if end})


def _with_one_more(sizes: list[int], below: list[int], cost: list[int]) -> tuple[list[int], list[int]]:
    """For each end, the least cost and where the last bucket then starts.

    A start costs `cost[start] + size * (below[end] - below[start])`, which is a line in `size`. Sizes only
    rise, so the best start only moves on along the lower hull of those lines.
    """
    better, cuts, hull, at = [0], [0], list[int](), 0
    for newest, size in enumerate(sizes):
        while len(hull) > at + 1:
            first, second = hull[-2:]
            rise, run = cost[second] - cost[first], below[second] - below[first]
            if rise * (below[newest] - below[second]) < (cost[newest] - cost[second]) * run:
                break
            hull.pop()
        hull.append(newest)
        start = hull[at]
        while at + 1 < len(hull) and cost[hull[at + 1]] - cost[start] <= size * (
            below[hull[at + 1]] - below[start]
        ):
            at += 1
            start = hull[at]
        better.append(cost[start] + size * (below[newest + 1] - below[start]))
        cuts.append(start)
    return better, cuts
