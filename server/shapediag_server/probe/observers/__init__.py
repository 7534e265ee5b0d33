"""One module for each family of facts. Importing a module registers its hooks."""

from shapediag_server.probe.observers import (
    compiles,
    constraints,
    declarations,
    guard_failures,
    guard_sets,
    kernels,
    operators,
    reasoning,
    symbols,
    violations,
)

__all__ = [
    "compiles",
    "constraints",
    "declarations",
    "guard_failures",
    "guard_sets",
    "kernels",
    "operators",
    "reasoning",
    "symbols",
    "violations",
]
