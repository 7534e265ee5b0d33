"""Watches which modules the program calls in eager mode, and keeps some of the calls."""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import torch

from shapediag_proto.v1.job_pb2 import JobSpec
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.worker.arguments import Arguments, is_plain
from shapediag_server.worker.eager_mode import stay_in_eager_mode
from shapediag_server.worker.experiment.exporting.runtime.plain import bind, leaves, to_plain
from shapediag_server.worker.experiment.state import State

# A program is stopped once this many calls in a row, over this long, were like earlier ones and trained nothing.
_QUIET_CALLS, _QUIET_SECONDS = 500, 60
_MOST_MODULES, _MOST_FORMS = 64, 16
# Past the first few calls of a form, one is kept only if other sizes vary in it.
_FIRST_KEPT, _MOST_KEPT, _MOST_KEPT_BYTES = 6, 16, 1 << 30
_WRAPPERS = ("OptimizedModule", "DataParallel", "DistributedDataParallel")


@dataclass
class Form:
    """The calls of one module that differ only in sizes and numbers."""

    module: Any
    signature: inspect.Signature
    modes: Modes
    training: list[tuple[Any, bool]]
    # What called it.
    caller: Any
    calls: list[Arguments] = field(default_factory=list)
    values: list[dict[str, Any]] = field(default_factory=list)
    varying: set[frozenset[object]] = field(default_factory=set)
    # Why its arguments cannot be exported.
    error: str = ""


class ModuleWatcher:
    def __init__(self, spec: JobSpec, pause: Callable[[], NoReturn]) -> None:
        self.label, self.wanted, self._pause = spec.label, spec.export.module, pause
        self.forms: dict[int, dict[object, Form]] = {}
        # The modules that --module names, and for each module how many of its class were called before it.
        self.named: dict[int, Any] = {}
        self.first_digests: dict[int, str] = {}
        self.ordinals: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.counts, self.was_stopped, self.has_more_forms = Counter[int](), False, False
        # For a model target: the imports and statements that make it.
        self.source: tuple[list[str], list[str]] = [], []
        self._classes, self._thread = Counter[str](), threading.local()
        self._quiet, self._last_news, self._kept_bytes = 0, time.monotonic(), 0
        self._real = real = torch.nn.Module._call_impl
        torch.nn.Module._call_impl = lambda module, /, *args, **kwargs: self._call(real, module, args, kwargs)
        torch.manual_seed(0)
        stay_in_eager_mode()

    def stop(self) -> None:
        torch.nn.Module._call_impl = self._real

    def _call(self, real: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if type(module).__name__ in _WRAPPERS or torch.compiler.is_compiling():
            return real(module, *args, **kwargs)
        if module not in self.ordinals:
            self.ordinals[module] = self._classes[type(module).__name__]
            self._classes[type(module).__name__] += 1
        above: list[Any] = vars(self._thread).setdefault("above", [])
        if self.wanted and (not above or type(module).__name__ == self.wanted):
            self.named |= {id(each): each for each in self._with_name(module)}
        is_watched = not above or (id(module) in self.named and module not in above)
        kept = self._note(module, args, kwargs) if is_watched else None
        above.append(module)
        try:
            return real(module, *args, **kwargs)
        except Exception:
            # The program may catch it and go on.
            if kept:
                del kept.calls[-1], kept.values[-1]
            raise
        finally:
            above.pop()

    def _with_name(self, module: Any) -> Iterator[Any]:
        """As a class, as a submodule of this one, or as a variable of a caller."""
        if type(module).__name__ == self.wanted:
            yield module
            return
        first, _, rest = self.wanted.partition(".")
        scopes = [scope for frame in _frames() for scope in (frame.f_locals, frame.f_globals)]
        owners = [(scope[first], rest) for scope in scopes if isinstance(scope.get(first), torch.nn.Module)]
        for owner, path in [*owners[-1:], (module, self.wanted)] if first != "self" else ():
            with contextlib.suppress(AttributeError):
                yield _unwrapped(_unwrapped(owner).get_submodule(path))
                return

    def _note(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Form | None:
        """The form in which the call was kept, if it was."""
        has_room = len(self.forms) < _MOST_MODULES * (1 + any(True for _ in module.parameters()))
        if id(module) not in self.forms and not has_room and id(module) not in self.named:
            return None
        self.counts[id(module)] += 1
        if id(module) not in self.first_digests:
            self.first_digests[id(module)] = digest_of(module)
        kept = self._keep(module, args, kwargs)
        is_news = kept or (module.training and torch.is_grad_enabled())
        self._quiet, self._last_news = (
            (0, time.monotonic()) if is_news else (self._quiet + 1, self._last_news)
        )
        if self._quiet > _QUIET_CALLS and time.monotonic() > self._last_news + _QUIET_SECONDS:
            self.was_stopped = True
            self._pause()
        return kept

    def _keep(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Form | None:
        forms, modes, error = self.forms.setdefault(id(module), {}), Modes.now(), ""
        signature = next(iter(forms.values())).signature if forms else _signature(module)
        try:
            given = dict(leaves(plain_arguments(signature, args, kwargs)))
        except (TypeError, AttributeError) as refusal:
            given, error = {}, str(refusal)
        structure = {name: _kind(name, each) for name, each in given.items()}
        key = repr(sorted(structure.items())), error, module.training, modes.autocasts
        if key not in forms and sum(each[2] == module.training for each in forms) >= _MOST_FORMS:  # type: ignore[index]
            self.has_more_forms = True
            return None
        if key not in forms:
            training = [(each, each.training) for each in module.modules()]
            forms[key] = Form(module, signature, modes, training, _calling_module(), error=error)
        form = forms[key]
        values = {name: _sizes(each) for name, each in given.items() if is_variable(name, each)}
        varying = frozenset(
            (name, axis)
            for name, first in (form.values or [values])[0].items()
            for axis, size in enumerate(first)
            if size != values[name][axis]
        )
        most = _FIRST_KEPT if varying in form.varying else _MOST_KEPT
        if (
            error
            or values in form.values
            or len(form.calls) >= (most if self._kept_bytes < _MOST_KEPT_BYTES else 1)
        ):
            return None
        with torch.inference_mode(False):
            form.calls.append(Arguments.of(module.forward, args, kwargs).copied())
        form.values.append(values)
        form.varying.add(varying)
        self._kept_bytes += sum(each.nbytes for each in given.values() if is_plain(each))
        return form


def digest_of(module: Any) -> str:
    """It differs once a weight or an attribute has changed."""
    state = State({"": module})
    with contextlib.suppress(Exception), torch.no_grad():
        sums = [
            (name, each.dtype, each.device, each.sum().item(), each.abs().sum().item())
            for name, each in (state.tensors | state.private).items()
            if each.dtype != torch.bool
        ]
        return repr((state.constants, sums, [type(each) for each in state.modules]))
    return ""


def plain_arguments(signature: inspect.Signature, args: Any, kwargs: Any) -> dict[str, Any]:
    """Raises TypeError for what no export can take."""
    plain = {}
    for name, value in bind(signature, args, kwargs).items():
        try:
            plain[name] = to_plain(value, name)
        except RecursionError:
            raise TypeError(
                f"{name} is a {type(value).__qualname__} that refers to itself, which cannot be flattened"
            ) from None
    for name, leaf in leaves(plain):
        if torch.is_tensor(leaf) and not is_plain(leaf) and type(leaf) is not torch.nn.Parameter:
            kind = (
                "nested"
                if leaf.is_nested
                else type(leaf).__name__
                if leaf.layout == torch.strided
                else "sparse"
            )
            raise TypeError(f"{name} is a {kind} tensor, which cannot be flattened")
    return plain


def is_variable(name: str, leaf: Any) -> bool:
    """A negative int is an axis or a flag, and no size."""
    is_size = type(leaf) is int and 0 <= leaf < 2**62 and not name.startswith("len(")
    return is_size or type(leaf) is float or isinstance(leaf, torch.Tensor)


def _kind(name: str, leaf: Any) -> object:
    if isinstance(leaf, torch.Tensor):
        return leaf.dtype, leaf.ndim, leaf.device
    return type(leaf) if is_variable(name, leaf) else leaf


def _sizes(leaf: Any) -> tuple[Any, ...]:
    return tuple(leaf.shape) if isinstance(leaf, torch.Tensor) else (leaf,)


def _signature(module: Any) -> inspect.Signature:
    """As a script can write it: with no annotations, and with ... for a default that is no literal."""

    def written(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        if default is not parameter.empty:
            try:
                default = ast.literal_eval(repr(default))
            except (ValueError, SyntaxError):
                default = ...
        return parameter.replace(default=default, annotation=parameter.empty)

    try:
        return inspect.Signature(
            [written(each) for each in inspect.signature(module.forward).parameters.values()]
        )
    except ValueError:
        return inspect.signature(lambda *args, **kwargs: None)


def _unwrapped(module: Any) -> Any:
    while type(module).__name__ in _WRAPPERS:
        module = next(module.children())
    return module


def _frames() -> Iterator[Any]:
    frame: Any = sys._getframe(1)
    while frame := frame.f_back:
        if not frame.f_globals.get("__name__", "").startswith(("torch.", "shapediag_server.")):
            yield frame


def _calling_module() -> Any:
    """The outermost module whose method is running, though the module itself was not called; and that method."""
    methods = [(frame.f_locals.get("self"), frame.f_code.co_name) for frame in _frames()]
    return next((each for each in reversed(methods) if isinstance(each[0], torch.nn.Module)), None)
