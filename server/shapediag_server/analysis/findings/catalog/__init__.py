"""Every kind of finding, and every mechanism of each. A diagnosis can name no other."""

from shapediag_server.analysis.findings.catalog import (
    constraint_violation,
    data_dependent,
    division_by_zero,
    not_shape,
    recompile,
    runtime_assert,
    shape_mismatch,
    specialization,
    symbolic_unsupported,
    unknown_symbol,
)
from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism

KINDS: dict[str, Kind] = {
    module.KIND.name: module.KIND
    for module in (
        unknown_symbol,
        division_by_zero,
        data_dependent,
        constraint_violation,
        symbolic_unsupported,
        shape_mismatch,
        runtime_assert,
        specialization,
        recompile,
        not_shape,
    )
}
_MECHANISMS = {(kind.name, each.slug): each for kind in KINDS.values() for each in kind.mechanisms}


def mechanism(kind: str, slug: str) -> Mechanism:
    return _MECHANISMS[kind, slug]
