"""What a call gave, in a form that another process can read, and how two of those differ."""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from shapediag_server.worker.experiment.arguments import is_plain, leaves

_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2}
_TOLERANCE = 1e-3
# Below this, a difference is rounding whatever the values are.
_FLOOR = 1e-6
# How many times further off a result may be than a nudge to the inputs takes it.
_NOISE = 8
_GRADIENT = "the gradient of "


@dataclass
class Results:
    # Tensors, and the text of constants.
    outputs: dict[str, Any] = field(default_factory=dict)
    # Of the tensors in `watched`, those that the call changed.
    mutated: dict[str, Any] = field(default_factory=dict)
    watched: list[str] = field(default_factory=list)
    gradients: dict[str, Any] = field(default_factory=dict)
    backward_error: str = ""
    # The outputs that could not be read.
    opaque: list[str] = field(default_factory=list)
    random_after: str = ""
    # For a variant: its inputs, and how far each result moves when those are nudged.
    inputs: dict[str, Any] = field(default_factory=dict)
    noise: dict[str, float] = field(default_factory=dict)
    # The file with the weights that it ran with, if another run's may differ.
    weights: str = ""

    def add_output(self, output: Any) -> None:
        for name, leaf in leaves(output, "output"):
            if (value := portable(leaf)) is not None:
                self.outputs[name] = value
            elif not callable(leaf):
                self.opaque.append(f"{name} is a {type(leaf).__name__}")

    def add_gradients(self, output: Any, inputs: Mapping[str, Any]) -> None:
        """Of a random weighting of the outputs, since a plain sum would hide one that is permuted."""
        floats = [each for _, each in leaves(output, "") if isinstance(each, torch.Tensor)]
        floats = [each for each in floats if each.is_floating_point() and not each.is_nested]
        if not floats or not inputs or not torch.is_grad_enabled():
            return
        generator = torch.Generator().manual_seed(0)
        weighted = [(each, torch.rand(each.shape, generator=generator).add(0.5).to(each)) for each in floats]
        found: Any = [None] * len(inputs)
        try:
            if live := [pair for pair in weighted if pair[0].requires_grad]:
                outputs, weights = zip(*live, strict=True)
                found = torch.autograd.grad(outputs, list(inputs.values()), weights, allow_unused=True)
        except Exception as error:
            self.backward_error = headline(error)
            return
        for (name, leaf), gradient in zip(inputs.items(), found, strict=True):
            self.gradients[name] = portable(torch.zeros_like(leaf) if gradient is None else gradient)

    @property
    def has_values(self) -> bool:
        return bool(self.mutated) or any(each != "None" for each in map(_text, self.outputs.values()))

    @property
    def named(self) -> dict[str, Any]:
        mutated = {f"{name} after the call": each for name, each in self.mutated.items()}
        return self.outputs | mutated | {_GRADIENT + name: each for name, each in self.gradients.items()}

    def save(self, path: Path) -> int:
        with path.open("wb") as file:
            torch.save(vars(self), file)
            return file.tell()

    @classmethod
    def load(cls, path: Path) -> Results:
        return cls(**torch.load(path, weights_only=True))


def headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"[:200]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def portable(value: Any) -> Any:
    """A plain tensor on the CPU or a text, or None if it is neither."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufc":
        value = torch.from_numpy(numpy.array(value))
    if isinstance(value, (bool, float, complex)) or (isinstance(value, int) and abs(value) < 2**63):
        return torch.tensor(value)
    if isinstance(value, torch.Tensor):
        value = value.detach()
        if value.is_nested:
            value = torch.cat([each.flatten() for each in value.unbind()])
        value = (value.dequantize() if value.is_quantized else value).to_dense().cpu()
        return value.clone() if is_plain(value) else None
    if isinstance(value, (set, frozenset)):
        return repr(sorted(map(repr, value)))
    constant = (str, bytes, int, type(None), slice, range, enum.Enum, torch.dtype, torch.device)
    return repr(value) if isinstance(value, constant) else None


def noise(first: Results, second: Results) -> dict[str, float] | None:
    """How far each result moved between two runs. None if one moved too far to be a reference."""
    ours, theirs, found = first.named, second.named, {}
    if ours.keys() != theirs.keys():
        return None
    scales = _scales(ours)
    for name, each in ours.items():
        if _unlike(each, theirs[name]):
            return None
        if not isinstance(each, str) and each.numel():
            found[name] = float((_wide(each) - _wide(theirs[name])).abs().nan_to_num(0).max())
            if found[name] > _FLOOR * 10 + scales[name] * _TOLERANCES.get(each.dtype, _TOLERANCE) * 10:
                return None
    return found


def is_degenerate(expected: Results, actual: Results) -> bool:
    """Whether it is what comes of reducing nothing: a NaN, or the bare number that a loop's total began as."""
    pairs = zip(expected.outputs.values(), actual.outputs.values(), strict=False)
    return any(
        bool(ours.isnan().any() or (not ours.ndim and (theirs == ours).all() and _unlike(ours, theirs)))
        for ours, theirs in pairs
        if not isinstance(ours, str) and not isinstance(theirs, str)
    )


def difference(expected: Results, actual: Results, slack: float = 1, overlap: bool = False) -> str:
    """The first way in which they differ, or nothing."""
    return next(_differences(expected, actual, slack, overlap), "")


def _differences(expected: Results, actual: Results, slack: float, overlap: bool) -> Iterator[str]:
    if len(expected.outputs) != len(actual.outputs):
        yield f"it returns {len(actual.outputs)} values, and {len(expected.outputs)} in eager mode"
    for name in sorted(expected.mutated.keys() ^ actual.mutated.keys()):
        if name.removesuffix(".grad") in set(expected.watched) & set(actual.watched):
            yield (
                f"it changes {name}, which eager mode does not"
                if name in actual.mutated
                else f"eager mode changes {name}, and it does not"
            )
    wanted, got = expected.named, actual.named
    if expected.outputs.keys() != actual.outputs.keys():
        got |= dict(zip(expected.outputs, actual.outputs.values(), strict=False))
    scales = _scales(wanted)
    for name in (each for each in wanted if each in got):
        ours, theirs = wanted[name], got[name]
        if overlap and not isinstance(ours, str) and getattr(theirs, "ndim", None) == ours.ndim:
            theirs = theirs[tuple(map(slice, ours.shape))]
        if unlike := _unlike(ours, theirs):
            yield f"{name} {unlike}"
        elif not isinstance(ours, str):
            allowed = _NOISE * expected.noise.get(name, 0) + _FLOOR * slack
            yield from (f"{name} {each}" for each in _apart(ours, theirs, scales[name], allowed, slack))


def _unlike(ours: Any, theirs: Any) -> str:
    if isinstance(ours, str) or isinstance(theirs, str):
        same = _text(ours) == _text(theirs)
        return (
            ""
            if same
            else f"is {_text(theirs)[:60] or 'a number'}, and {_text(ours)[:60] or 'a number'} in eager mode"
        )
    if ours.shape != theirs.shape:
        return f"has sizes {list(theirs.shape)}, and {list(ours.shape)} in eager mode"
    return "" if ours.dtype == theirs.dtype else f"is {theirs.dtype}, and {ours.dtype} in eager mode"


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _wide(tensor: Any) -> Any:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _scales(named: Mapping[str, Any]) -> dict[str, float]:
    """A typical magnitude for each. The largest would be that of a mask's -1e9."""
    found = {}
    for name, each in named.items():
        sizes = _wide(each).abs().flatten() if isinstance(each, torch.Tensor) and _is_inexact(each) else None
        sizes = None if sizes is None else sizes[(sizes > 0) & (sizes < 1e8)]
        found[name] = float(sizes.median()) if sizes is not None and sizes.numel() else 0.0
    # A gradient that is zero but for rounding has no scale of its own.
    largest = max((scale for name, scale in found.items() if name.startswith(_GRADIENT)), default=0)
    return {name: max(scale, largest / 100 * name.startswith(_GRADIENT)) for name, scale in found.items()}


def _apart(ours: Any, theirs: Any, scale: float, allowed: float, slack: float) -> Iterator[str]:
    if _is_inexact(ours):
        share = _TOLERANCES.get(ours.dtype, _TOLERANCE) * slack
        typical = scale * share * (1 if ours.dtype in _TOLERANCES else 0.1)
        wrong = ~torch.isclose(_wide(theirs), _wide(ours), share, typical + allowed, equal_nan=True)
    else:
        wrong = ours != theirs
    if wrong.any():
        gaps = (_wide(ours) - _wide(theirs)).abs().nan_to_num(float("inf")).where(wrong, 0)
        at = tuple(int(each) for each in torch.unravel_index(gaps.argmax(), ours.shape)) if ours.ndim else ()
        where = f" at {list(at)}" if at else ""
        count = f" ({int(wrong.sum())} of {ours.numel()} values differ)" if ours.numel() > 1 else ""
        yield f"is {theirs[at].item():.6g}{where}, and {ours[at].item():.6g} in eager mode{count}"
