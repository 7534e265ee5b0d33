"""The calls that Dynamo works out while it traces, provided that their arguments are constants."""

from __future__ import annotations

_MODULES = ("math.", "operator.", "builtins.str.", "builtins.int.", "builtins.float.")
_BUILTINS = frozenset(
    f"builtins.{name}"
    for name in ("ascii", "bin", "chr", "complex", "divmod", "format", "hex", "oct", "pow", "repr", "round", "str")
)  # fmt: skip
# Dynamo draws these before each call of the graph.
_RANDOM = frozenset(f"random.Random.{name}" for name in ("randint", "randrange", "uniform"))
# torch's names for a break on comparing keys, whatever is being ordered.
_ORDERINGS = ("sort with non-constant keys", "min/max with non-constant key")


def takes_constants(callee: str) -> bool:
    return callee.startswith(_MODULES) or callee in _BUILTINS or callee in _RANDOM


def only_passes_on(callee: str) -> bool:
    """Whether its name says less than that of what it calls, as in list(map(math.isqrt, sizes))."""
    return callee == "?" or callee.startswith(("builtins.", "_functools."))


def is_ordering(break_type: str) -> bool:
    return break_type in _ORDERINGS
