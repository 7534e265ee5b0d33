"""The list of hooks, and how an observer joins it.

An observer gets the session and the call's arguments. A plain function sees the call before it runs. A generator
yields once while torch's function runs, and is sent the Call; if it returns before yielding, it sees no more.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from shapediag_server.probe.session import Session


@dataclass(slots=True)
class Call:
    result: Any
    error: BaseException | None


Observation = Generator[None, Call, None]
_Observer = TypeVar("_Observer", bound=Callable[..., Any])


class Hook(NamedTuple):
    # "module:Class.attribute"
    target: str
    observer: Callable[..., Any] | None
    # Whether its absence is a gap in the trace.
    required: bool
    # For the most frequent calls, a generator's two halves are plain functions. The observer gets the session, `args`
    # and `kwargs`. Unless it returns None, this gets the session, what it returned, and the call's result or None.
    # With no observer, this gets `args` in that place.
    then: Callable[[Session, Any, Any], None] | None = None
    # Observe only afterwards, and only a call that raised or whose SymNode has no nonzero hint.
    # Arithmetic is too frequent for more.
    only_zero: bool = False
    # Observe only while export or make_fx runs the user's code. torch calls it far more for itself.
    only_running: bool = False
    # Observe only a question about a SymNode that has no hint. Those that have one are the great majority.
    only_unhinted: bool = False

    @property
    def module(self) -> str:
        return self.target.partition(":")[0]

    def locate(self) -> tuple[Any, str]:
        module, _, path = self.target.partition(":")
        *owners, attribute = path.split(".")
        owner = functools.reduce(getattr, owners, importlib.import_module(module))
        if not callable(vars(owner).get(attribute)):
            raise AttributeError(f"{owner.__name__} has no function {attribute}")
        return owner, attribute


HOOKS: list[Hook] = []


def observes(*targets: str, required: bool = True, **options: Any) -> Callable[[_Observer], _Observer]:
    def register(observer: _Observer) -> _Observer:
        HOOKS.extend(Hook(target, observer, required, **options) for target in targets)
        return observer

    return register


def follows(target: str) -> Callable[[_Observer], _Observer]:
    """Register a `then` that has nothing to do before the call."""

    def register(then: _Observer) -> _Observer:
        HOOKS.append(Hook(target, None, True, then))
        return then

    return register


def env_method(name: str) -> str:
    return f"torch.fx.experimental.symbolic_shapes:ShapeEnv.{name}"
