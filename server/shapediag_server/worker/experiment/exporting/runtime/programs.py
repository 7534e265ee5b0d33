"""The terms in which the script declares its calls."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.fx.experimental._config

from shapediag_server.worker.experiment.exporting.runtime.plain import (
    VALUES,
    leaves,
)


class Input:
    """A tensor whose sizes are numbers or Dims; an int that is its one size; or any float."""

    def __init__(self, dtype: Any, *sizes: Any, device: str = "cpu") -> None:
        self.dtype, self.sizes, self.device = dtype, sizes, device

    def make(self, sizes: dict[str, int]) -> Any:
        shape = [size_at(each, sizes.get(name_of(each), 0)) for each in self.sizes]
        if self.dtype in (int, float):
            return shape[0] if shape else 1.0
        return torch.zeros(shape, dtype=self.dtype, device=self.device)


class Program(NamedTuple):
    example: dict[str, int]
    static: tuple[str, ...] = ()
    # What the graph needs of the sizes, besides their ranges.
    requires: tuple[str, ...] = ()
    size_oblivious: bool = False


class Call(NamedTuple):
    """One way to call the model or a submodule. The first of its programs whose conditions hold serves it."""

    signature: Callable[..., None]
    arguments: dict[str, Any]
    programs: tuple[Program, ...]
    module: str = ""
    positional: tuple[str, ...] = ()
    # Arguments that may stand in for some of those. The sizes that they lack are 0.
    also: tuple[dict[str, Any], ...] = ()
    autocast: tuple[tuple[str, Any], ...] = ()
    # The result depends on the order of a dict or of the keyword arguments.
    is_ordered: bool = False


def name_of(size: Any) -> str:
    return "" if isinstance(size, int) else str(getattr(size, "root", size).__name__)


def size_at(size: Any, root: int) -> int:
    return size if isinstance(size, int) else int(size.fn(root)) if hasattr(size, "root") else root


def identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


def inputs_of(call: Call, program: Program) -> dict[str, Input]:
    """An int that is static is part of the graph."""
    declared = {name: each for name, each in leaves(call.arguments) if isinstance(each, Input)}
    return {
        name: each
        for name, each in declared.items()
        if each.dtype is not int or name_of(each.sizes[0]) not in program.static
    }


def as_input(value: Any) -> Any:
    return torch.tensor(value, dtype=torch.float64) if type(value) is float else value


def is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and not isinstance(one, VALUES) and bool(one == other))
