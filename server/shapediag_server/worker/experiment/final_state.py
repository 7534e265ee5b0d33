"""What a process holds when its program ends or is stopped: parameters, optimizers and what its calls changed."""

from __future__ import annotations

import functools
import re
import sys
import types
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch

from shapediag_server.worker.experiment.coverage import is_own_file
from shapediag_server.worker.experiment.results import GRADIENT, Results, portable_or_folded
from shapediag_server.worker.experiment.state import State

VARIABLE = "the variable "
_MOST_OPTIMIZERS, _MOST_PARTS, _DEPTH = 8, 5000, 4


def follow_optimizers() -> Collection[Any]:
    """The last few that the program makes from now on."""
    made, real = deque[Any](maxlen=_MOST_OPTIMIZERS), torch.optim.Optimizer.__init__

    @functools.wraps(real)
    def init(optimizer: Any, *args: Any, **kwargs: Any) -> None:
        real(optimizer, *args, **kwargs)
        made.append(optimizer)

    torch.optim.Optimizer.__init__ = init
    return made


def is_cache(name: str, caches: Collection[str]) -> bool:
    return any(word in caches for word in re.findall(r"\w+", name))


def final_state(
    first: Mapping[str, State], optimizers: Collection[Any], caches: Collection[str], was_stopped: bool
) -> Results:
    """`first` has each compiled function's state at its first call, by the prefix for its names.

    Only what is in `watched`, in either of two runs, is to be compared. An attribute that nothing changes is code.
    """
    values: dict[str, Any] = {}
    changed: set[str] = set()
    parameters: dict[int, tuple[str, Any]] = {}
    for prefix, old in first.items():
        now = old.again()
        before = old.tensors | old.private
        for name, tensor in (now.tensors | now.private).items():
            if isinstance(tensor, torch.nn.Parameter):
                parameters.setdefault(id(tensor), (prefix + name, tensor))
                continue
            values[prefix + name] = tensor
            if before.get(name) is not tensor or old.has_changed(tensor):
                changed.add(prefix + name)
        for name, value in now.constants.items():
            whole = f"len({prefix}{name[4:]}" if name.startswith("len(") else prefix + name.lstrip(".")
            values[whole] = value
            if name not in old.constants or old.constants[name] != value:
                changed.add(whole)
    always = dict(_of_optimizers(optimizers, parameters))
    for name, module in vars(sys.modules["__main__"]).items():
        if issubclass(type(module), torch.nn.Module) and not isinstance(module, torch.fx.GraphModule):
            for part, tensor in module.named_parameters():
                parameters.setdefault(id(tensor), (f"{name}.{part}", tensor))
    for name, tensor in parameters.values():
        if not torch.nn.parameter.is_lazy(tensor):
            always |= {name: tensor, GRADIENT + name: tensor.grad if tensor.is_leaf else None}
    values |= always | (dict(_variables()) if was_stopped else {})
    kept = {name: _as_number(value) for name, value in values.items() if not is_cache(name, caches)}
    found = Results(outputs=portable_or_folded(kept), watched=[name for name in kept if name in changed])
    found.inputs = dict.fromkeys(name for name in kept if name in always)
    return found


def _of_optimizers(
    optimizers: Collection[Any], parameters: dict[int, tuple[str, Any]]
) -> Iterator[tuple[str, Any]]:
    """It adds those parameters that no compiled function holds."""
    for count, optimizer in enumerate(optimizers, 1):
        label = "the optimizer" if count == 1 else f"optimizer {count}"
        for at, group in enumerate(optimizer.param_groups):
            for key, value in group.items():
                if key != "params" and value is not None and not isinstance(value, bool):
                    yield from _parts(value, f"{label}'s param_groups[{at}][{key!r}]")
            for position, tensor in enumerate(group["params"]):
                name, _ = parameters.setdefault(
                    id(tensor), (f"parameter {position} of {label}'s group {at}", tensor)
                )
                for key, value in optimizer.state.get(tensor, {}).items():
                    yield from _parts(value, f"{label}'s {key} for {name}")


def _variables() -> Iterator[tuple[str, Any]]:
    frame: types.FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if is_own_file(frame.f_code.co_filename):
            for name, value in {**frame.f_globals, **frame.f_locals}.items():
                if not name.startswith("__"):
                    yield from _parts(value, VARIABLE + name)


def _parts(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Only through plain containers. Whatever has no plain value is dropped later."""
    if not isinstance(value, (list, tuple, deque, dict)):
        yield name, value
    elif depth < _DEPTH:
        yield f"{name}'s length", len(value)
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        for key, part in items[:_MOST_PARTS] + items[_MOST_PARTS:][-_MOST_PARTS:]:
            if isinstance(key, (str, int)):
                yield from _parts(part, f"{name}[{key!r}]", depth + 1)


def _as_number(value: Any) -> Any:
    """A counter or a rate is the same whether a number or a tensor holds it."""
    is_scalar = type(value) is torch.Tensor and not value.ndim and not value.is_meta
    return value.item() if is_scalar and value.dtype in (torch.float32, torch.int32) else value
