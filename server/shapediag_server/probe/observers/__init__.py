"""One module for each family of facts. Importing a module adds its hooks to HOOKS."""

from shapediag_server.probe.hooks.registry import HOOKS
from shapediag_server.probe.observers import (
    arithmetic,
    compiles,
    constraints,
    cuda_graphs,
    declarations,
    effects,
    enforcement,
    guard_failures,
    guard_sets,
    kernels,
    operators,
    questions,
    reasoning,
    specs,
    symbols,
    violations,
)

__all__ = [
    "HOOKS",
    "arithmetic",
    "compiles",
    "constraints",
    "cuda_graphs",
    "declarations",
    "effects",
    "enforcement",
    "guard_failures",
    "guard_sets",
    "kernels",
    "operators",
    "questions",
    "reasoning",
    "specs",
    "symbols",
    "violations",
]
