"""Every kind of finding, and every mechanism of each. A diagnosis can name no other.

docs/findings.md is made from it: run `make docs` after a change.
"""

import importlib

from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted

# Each is a module of this package. Findings that are otherwise equal rank in this order.
_ORDER = (
    "unknown_symbol",
    "division_by_zero",
    "data_dependent",
    "constraint_violation",
    "symbolic_unsupported",
    "shape_mismatch",
    "runtime_assert",
    "wrong_result",
    "unenforced_guard",
    "narrowed",
    "specialization",
    "recompile",
    "graph_break",
    "unknown",
    "not_shape",
)
# These name no cause among the shapes.
UNEXPLAINED = ("unknown", "not_shape")
KINDS: dict[str, Kind] = {name: importlib.import_module(f"{__name__}.{name}").KIND for name in _ORDER}
_MECHANISMS = {(kind.name, each.slug): each for kind in KINDS.values() for each in kind.mechanisms}
PASTED: dict[tuple[str, str], Pasted] = {key: each.pasted for key, each in _MECHANISMS.items() if each.pasted}


def has_mechanism(kind: str, slug: str) -> bool:
    return (kind, slug) in _MECHANISMS


def mechanism(kind: str, slug: str) -> Mechanism:
    return _MECHANISMS[kind, slug]
