"""Readable names for the sizes that are free."""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Collection, Sequence

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.spaces import Dimension

# What the script and its conditions use.
_RESERVED = {
    "math",
    "torch",
    "min",
    "max",
    "abs",
    "dict",
    "int",
    "float",
    "model",
    "path",
    "found",
    "forward",
}
_NO_MEANING = {
    "input",
    "inputs",
    "ids",
    "key",
    "keys",
    "values",
    "outputs",
    "features",
    "states",
    "layers",
    "x",
}


def name_for(
    root: Dimension,
    along: Sequence[Dimension],
    form: pb.CallForm,
    free: Collection[Dimension],
    taken: Collection[str],
) -> str:
    """`along` are the sizes that move with the root, and `free` all that move."""
    leaf, axis = root
    dtypes, shape = {each.name: each.dtype for each in form.leaves}, form.calls[0].sizes[leaf].sizes
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*|\d+", leaf)
    owners = [each for each in words if each.lower() not in _NO_MEANING and not each.isdigit()] or words[:1]
    if dtypes[leaf] == "int":
        choices = ["_".join(words[-2:])]
    else:
        is_first = any(each[1] == 0 and len(form.calls[0].sizes[each[0]].sizes) > 1 for each in along)
        role = "batch" if is_first else _role(leaf, axis, len(shape), free)
        is_held = role == "length" and ("." in leaf or "][" in leaf) and len(shape) > 2
        choices = [
            *[role] * (not is_held),
            *(f"{each}_{role}" for each in owners[:2]),
            "_".join([*words, role]),
        ]
    choices = [each for each in choices if each.isidentifier() and not keyword.iskeyword(each)]
    numbered = (f"size_{count}" for count in itertools.count(1))
    return next(each for each in itertools.chain(choices, numbered) if each not in (*taken, *_RESERVED))


def _role(leaf: str, axis: int, rank: int, free: Collection[Dimension]) -> str:
    moving = [each for each in range(1, rank) if (leaf, each) in free]
    if rank >= 4 and len(moving) >= 2 and axis in moving[-3:]:
        first = "channels" if rank == 4 else "depth"
        return ("width", "height", first)[moving[::-1].index(axis)]
    return "length" if axis <= min(moving, default=0) else "columns"
