"""Runs that differ from an eager one only by rounding, which show how much of a difference rounding explains."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from shapediag_server.worker.experiment import compare
from shapediag_server.worker.experiment.results import Results, coarsest

_NARROWING = {"float": torch.float32, "half": torch.float16, "bfloat16": torch.bfloat16}
_DRAWS = ("rand", "randn", "rand_like", "randn_like")
_DRAWS_IN_PLACE = ("normal_", "uniform_", "exponential_")
_MOST_SIGNS = 1 << 20
# Other rounding by this many steps of float32 turns a ReLU or a maximum wherever compiled code may.
_WIDE_STEPS = 16


class Rounding:
    """A way to run a call: `convert` is for its inputs and parameters, and it runs inside `entered`."""

    converts_buffers = False

    def convert(self, tensor: Any) -> Any:
        return tensor

    def entered(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()


class Nudged(Rounding):
    """With other last digits."""

    def __init__(self, precision: Any, steps: int = 1, seed: int = 0) -> None:
        self._precision, self._steps = precision, steps
        self._generator = torch.Generator().manual_seed(seed)

    def convert(self, tensor: Any) -> Any:
        if not tensor.is_floating_point() or tensor.element_size() < 2:
            return tensor
        epsilon = torch.finfo(coarsest([tensor.dtype, self._precision])).eps
        step = epsilon if epsilon > torch.finfo(torch.float32).eps else epsilon * self._steps
        sizes = tensor.shape if tensor.numel() <= _MOST_SIGNS else tensor.shape[-1:]
        signs = torch.randint(-1, 2, sizes, generator=self._generator, device="cpu").to(tensor)
        # Whole numbers may be flags or indices.
        moved = tensor.where(tensor == tensor.round(), tensor.addcmul(tensor, signs, value=step))
        return torch.empty_like(tensor).copy_(moved)


class InFloat64(Rounding, TorchFunctionMode):
    converts_buffers = True

    def __init__(self) -> None:
        super().__init__()
        # The types that the code asked for.
        self.asked: set[Any] = set()

    def convert(self, tensor: Any) -> Any:
        if tensor.is_floating_point() or tensor.is_complex():
            return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)
        return tensor

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        default = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            with self:
                yield
        finally:
            torch.set_default_dtype(default)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        self.asked.update(
            torch.get_autocast_dtype(each) for each in ("cpu", "cuda") if torch.is_autocast_enabled(each)
        )
        if name in ("__get__", "__set__", "view"):
            return func(*args, **kwargs)
        if name in _NARROWING:
            self.asked.add(_NARROWING[name])
            return args[0].double()
        # Random numbers depend on the type in which they are drawn.
        if name in _DRAWS:
            return func(*args, **kwargs | {"dtype": kwargs.get("dtype") or torch.float32}).double()
        if name in _DRAWS_IN_PLACE and args and args[0].is_floating_point():
            return args[0].copy_(func(args[0].float(), *args[1:], **kwargs))
        kept = int(name == "__setitem__" or (name.endswith("_") and not name.endswith("__")))
        others, kwargs = tree_map(self._widened, (args[kept:], kwargs))
        return func(*args[:kept], *others, **kwargs)

    def _widened(self, value: Any) -> Any:
        if isinstance(value, torch.dtype) and value.is_floating_point:
            self.asked.add(value)
            return torch.float64
        return self.convert(value) if isinstance(value, torch.Tensor) else value


@contextlib.contextmanager
def swapped(pairs: Iterable[tuple[Any, Callable[[Any], Any]]], keep_changes: bool = False) -> Iterator[None]:
    """Give each tensor the data that its function makes of it, for a while. Its identity and version stay."""
    held: dict[int, tuple[Any, Any, Any]] = {}
    try:
        for tensor, convert in pairs:
            with torch.inference_mode(tensor.is_inference()), torch.no_grad():
                if id(tensor) not in held and (new := convert(old := tensor.data)) is not old:
                    held[id(tensor)] = tensor, old, new.clone() if keep_changes else None
                    tensor.data = new
        yield
    finally:
        for tensor, old, given in held.values():
            with torch.inference_mode(tensor.is_inference()), torch.no_grad():
                if given is None or torch.equal(given, tensor.data):
                    tensor.data = old
                elif tensor.shape == old.shape:
                    tensor.data = old.copy_(tensor.data)


Run = Callable[[Rounding], Results]


def add_float64(results: Results, run: Run) -> None:
    """Note what the call gives in float64, where that can be had and is near enough to be the same call."""
    if results.precision == torch.float64:
        return
    try:
        exact = run(rounding := InFloat64())
    except Exception:
        return
    results.precision = coarsest([results.precision, *rounding.asked])
    rounded = Results(
        outputs={name: _like(value, results.named.get(name)) for name, value in exact.named.items()}
    )
    unusable = compare.beyond_rounding(results, compare.noise(results, rounded))
    results.exact = {name: value for name, value in exact.named.items() if name not in unusable}


def add_noise(results: Results, run: Run, steps: int = 1) -> list[str]:
    """Note how far other rounding moves each value. Return those that it moves too far to be measured so."""
    try:
        moves = compare.noise(results, run(Nudged(results.precision, steps)))
    except Exception:
        return list(results.named)
    unsteady = compare.beyond_rounding(results, moves)
    results.noise |= {name: moved / steps**0.5 for name, moved in moves.items() if name not in unsteady}
    return unsteady


class Unsteady(Exception):
    """Eager mode gives no one result to compare with. The text says how."""


def compiled_difference(eager: Results, compiled: Results, run: Run) -> str:
    """How compiled results differ from eager ones beyond rounding. `run` makes the eager call again."""
    if not compare.difference(eager, compiled, compare.COMPILED):
        return ""
    if varying := compare.difference(eager, run(Rounding()), compare.COMPILED):
        raise Unsteady(varying)
    add_float64(eager, run)
    if not compare.difference(eager, compiled, compare.COMPILED):
        return ""
    is_narrow = torch.finfo(eager.precision or torch.float32).bits < 32
    # In a narrow type other last digits move a result by about its error, and that has been measured already.
    if is_narrow and eager.named.keys() <= eager.exact.keys():
        return compare.difference(eager, compiled, compare.COMPILED)
    unsteady = add_noise(eager, run, 1 if is_narrow else _WIDE_STEPS)
    found = compare.difference(eager, compiled, compare.COMPILED)
    if any(found.startswith(f"{name} is ") and name not in eager.exact for name in unsteady):
        raise Unsteady("other rounding changes it altogether")
    return found


def _like(exact: Any, ordinary: Any) -> Any:
    """In the ordinary result's type."""
    if torch.is_tensor(exact) and torch.is_tensor(ordinary):
        return exact.to(ordinary.dtype)
    if hasattr(exact, "sums") and hasattr(ordinary, "sums"):
        return type(exact)(exact.sums, exact.shape, ordinary.dtype, exact.non_finite)
    return exact
