"""How two results differ. Every command compares with this."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from shapediag_server.worker.experiment.results import (
    GRADIENT,
    Folded,
    Results,
    coarsest,
    is_inexact,
    values_of,
    widened,
)


@dataclass(frozen=True)
class Tolerance:
    # A value may be off by a share of its own size plus its tensor's typical size: for float64, for float32,
    # and for narrower types in units of their epsilon.
    float64: float
    float32: float
    epsilons: float
    # Whether both sides run the same kernels. Otherwise the coarsest type in the arithmetic sets the share.
    same_kernels: bool
    # How the expected side is named in a message.
    other: str

    def share(self, dtype: Any, precision: Any) -> float:
        """`precision` is the coarsest type that the result may have passed through."""
        epsilon, coarse = torch.finfo(dtype).eps, torch.finfo(precision or dtype).eps
        epsilon = max(epsilon, min(coarse, _FLOAT32) if self.same_kernels else coarse)
        return (
            self.epsilons * epsilon
            if epsilon > _FLOAT32
            else self.float32
            if epsilon == _FLOAT32
            else self.float64
        )


SAME_PROGRAM = Tolerance(1e-11, 1e-5, 2, same_kernels=True, other="before the change")
COMPILED = Tolerance(1e-9, 1e-4, 2, same_kernels=False, other="in eager mode")

_FLOAT32 = torch.finfo(torch.float32).eps
# How many times further off a result may be than other rounding moves it, and than eager mode is from float64.
NOISE, ERROR = 8, 4
# What moves by more than this share of its largest value is not moved by rounding.
MOST_ROUNDING = 0.1
# Values from here on are taken to stand for infinity, as in a mask.
_MASKED = 1e8
_LEAST_FOR_BIAS = 8


def difference(expected: Results, actual: Results, tolerance: Tolerance, overlap: bool = False) -> str:
    """The first way in which they differ, or nothing. With `overlap`, the actual ones may be padded."""
    if unlike := _other_structure(expected, actual, tolerance.other):
        return unlike
    wanted, got = expected.named, actual.named
    got |= dict(zip(expected.outputs, actual.outputs.values(), strict=True))
    scales = _scales(wanted)
    for name in (each for each in wanted if each in got):
        ours, theirs = wanted[name], got[name]
        if overlap and torch.is_tensor(ours) and getattr(theirs, "ndim", None) == ours.ndim:
            theirs = theirs[tuple(map(slice, ours.shape))]
        ours, theirs = _folded_alike(ours, theirs)
        if expected.noise.get(name) == math.inf or _is_identical(ours, theirs):
            continue
        if unlike := _unlike(ours, theirs, tolerance.other):
            return f"{name} {unlike}"
        if is_inexact(values_of(ours)):
            wrong = _wrong_floats(name, ours, theirs, expected, scales[name], tolerance)
        else:
            wrong = _wrong_integers(name, ours, theirs, expected)
        if wrong.any():
            return f"{name} {_describe_worst(ours, theirs, wrong, tolerance.other)}"
        if tolerance.same_kernels and (found := _differs_in_float64(name, ours, expected, actual)):
            return found
    return ""


def is_identical(expected: Results, actual: Results) -> bool:
    wanted, got = expected.named, actual.named
    return wanted.keys() == got.keys() and all(_is_identical(wanted[name], got[name]) for name in wanted)


def noise(first: Results, second: Results) -> dict[str, float]:
    """How far each value moved: the largest gap, or for integers how many changed. Infinite if it is another."""
    ours, theirs, found = first.named, second.named, {}
    for name in ours:
        one, other = _folded_alike(ours[name], theirs.get(name, "missing"))
        if _is_identical(one, other):
            continue
        if _unlike(one, other, ""):
            found[name] = math.inf
        elif is_inexact(values_of(one)):
            found[name] = _largest_gap(one, other)
        else:
            found[name] = float((values_of(one) != values_of(other)).sum())
    return found


def beyond_rounding(results: Results, moves: Mapping[str, float]) -> list[str]:
    """The values that moved too far for rounding to be the cause."""
    named = results.named
    largest = _largest(named)

    def most(name: str) -> float:
        if isinstance(named[name], str):
            return 0
        return (
            MOST_ROUNDING * largest[name]
            if name in largest
            else MOST_ROUNDING * values_of(named[name]).numel() + 1
        )

    return [name for name, moved in moves.items() if name in named and moved > most(name)]


def has_nan(results: Results) -> bool:
    return any(bool(each.isnan().any()) for each in results.named.values() if torch.is_tensor(each))


def is_degenerate(expected: Results, actual: Results) -> bool:
    """Whether it is what comes of reducing nothing: a NaN, or the number that a loop's total began as."""

    def is_one_number(ours: Any, theirs: Any) -> bool:
        return (
            bool(_unlike(ours, theirs, ""))
            and len({*ours.unique()[:2].tolist(), *theirs.unique()[:2].tolist()}) < 2
        )

    pairs = zip(expected.outputs.values(), actual.outputs.values(), strict=False)
    return any(
        bool(ours.isnan().any()) or (bool(ours.numel()) and is_one_number(ours, theirs))
        for ours, theirs in pairs
        if torch.is_tensor(ours) and torch.is_tensor(theirs)
    )


def _other_structure(expected: Results, actual: Results, other: str) -> str:
    if len(expected.outputs) != len(actual.outputs):
        return f"it returns {len(actual.outputs)} values, and {len(expected.outputs)} {other}"
    if expected.outputs.keys() != actual.outputs.keys() and not (expected.is_flat or actual.is_flat):
        old, new = (
            next(name for name in a.outputs if name not in b.outputs)
            for a, b in ((expected, actual), (actual, expected))
        )
        return f"it returns {new}, and {old} {other}"
    watched = tuple(set(expected.watched) & set(actual.watched))
    for name in sorted(expected.mutated.keys() ^ actual.mutated.keys()):
        if name in watched or name.startswith(tuple(root + sign for root in watched for sign in ".[")):
            if name in actual.mutated:
                return f"it changes {name}, which it does not {other}"
            return f"it does not change {name}, which it does {other}"
    return ""


def _wrong_floats(
    name: str, ours: Any, theirs: Any, expected: Results, scale: float, tolerance: Tolerance
) -> Any:
    share = tolerance.share(ours.dtype, expected.precision)
    measured = NOISE * expected.noise.get(name, 0)
    if (exact := _exact(name, ours, expected)) is not None:
        measured = max(measured, ERROR * _largest_gap(ours, exact))
    wrong = ~_is_close(theirs, ours, share, share * scale + measured)
    if exact is not None and not tolerance.same_kernels:
        # Where eager mode overflows in a narrow type, fused code may not.
        wrong &= ~_is_close(theirs, exact, share, share * scale + measured)
    if tolerance.same_kernels and not wrong.any() and _is_scaled(ours, theirs, 0.4 * share, measured):
        return values_of(ours) != values_of(theirs)
    return wrong


def _wrong_integers(name: str, ours: Any, theirs: Any, expected: Results) -> Any:
    """Rounding decides an argmax between close values, so a few may change if other rounding changes some."""
    wrong, changed = values_of(ours) != values_of(theirs), expected.noise.get(name, 0)
    if (exact := _exact(name, ours, expected)) is not None:
        changed = max(changed, float((values_of(ours) != values_of(exact)).sum()))
    return wrong & (wrong.sum() > ERROR * changed)


def _is_scaled(ours: Any, theirs: Any, share: float, measured: float) -> bool:
    """Whether all values moved by a common factor. Rounding goes both ways, so that shows a smaller change."""
    wanted, got = (widened(values_of(each)).flatten() for each in (ours, theirs))
    usable = (wanted.abs() < _MASKED) & (wanted != 0)
    if wanted.is_complex() or (count := int(usable.sum())) < _LEAST_FOR_BIAS:
        return False
    wanted, gaps = wanted[usable].double(), got[usable].double() - wanted[usable]
    factor = gaps.dot(wanted) / wanted.dot(wanted)
    chance = 4 * (gaps - factor * wanted).norm() / count + measured
    return bool(factor.abs() > share + chance / (wanted.norm() / count**0.5))


def _differs_in_float64(name: str, ours: Any, expected: Results, actual: Results) -> str:
    """Two versions that differ only by rounding agree closely in float64, whatever their own types."""
    exact, other = _exact(name, ours, expected), _exact(name, ours, actual)
    if exact is None or other is None or not is_inexact(values_of(ours)):
        return ""
    # A table that is made ahead in one version and within the call in the other is rounded in only one.
    narrowing = min(_FLOAT32 / torch.finfo(coarsest([ours.dtype, expected.precision])).eps, 1)
    share = SAME_PROGRAM.float32 / 10
    wrong = ~_is_close(
        other,
        exact,
        share,
        share * _scales({name: exact})[name] + ERROR * narrowing * _largest_gap(ours, exact),
    )
    # A small value is not judged by the size of its large neighbours, if eager mode computes it accurately.
    is_accurate = _gaps(ours, exact) < 1e-4 * values_of(exact).abs()
    wrong |= is_accurate & ~_is_close(other, exact, 1e-2, 0)
    if not wrong.any():
        return ""
    return f"computed in float64, {name} {_describe_worst(exact, other, wrong, SAME_PROGRAM.other)}"


def _exact(name: str, like: Any, results: Results) -> Any:
    exact: Any = results.exact.get(name)
    return exact if type(exact) is type(like) and exact.shape == like.shape else None


def _folded_alike(ours: Any, theirs: Any) -> list[Any]:
    """Two calls that change different tensors may lie on either side of the size at which those are folded."""
    fold = isinstance(ours, Folded) or isinstance(theirs, Folded)
    return [Folded.of(each) if fold and torch.is_tensor(each) else each for each in (ours, theirs)]


def _is_identical(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs) or _unlike(ours, theirs, ""):
        return False
    if isinstance(ours, str):
        return True
    one, other = values_of(ours), values_of(theirs)
    return torch.equal(one, other) or bool(((one == other) | ((one != one) & (other != other))).all())


def _gaps(ours: Any, theirs: Any) -> Any:
    return (widened(values_of(ours)) - widened(values_of(theirs))).abs()


def _is_close(result: Any, wanted: Any, share: float, distance: float) -> Any:
    values, others = widened(values_of(result)), widened(values_of(wanted))
    dtype = torch.promote_types(values.dtype, others.dtype)
    return torch.isclose(values.to(dtype), others.to(dtype), share, distance, equal_nan=True)


def _largest_gap(ours: Any, other: Any) -> float:
    """Without the values that stand for infinity, whose last digits are large."""
    sizes = widened(values_of(ours)).abs()
    gaps = _gaps(ours, other).nan_to_num_(0, 0)
    return float(gaps.masked_fill_(_is_masked(ours, sizes), 0).max()) if gaps.numel() else 0


def _is_masked(result: Any, sizes: Any) -> Any:
    """A mask is one large value, repeated. A tensor of many large values has none."""
    large = (sizes >= min(_MASKED, torch.finfo(result.dtype).max / 2)) & sizes.isfinite()
    if large.any() and sizes[large].min() < 0.99 * sizes[large].max():
        large = torch.zeros_like(large)
    return (large if large.sum() < large.numel() else ~large) | ~sizes.isfinite()


def _unlike(ours: Any, theirs: Any, other: str) -> str:
    if isinstance(ours, str) or isinstance(theirs, str):
        wanted, got = (each if isinstance(each, str) else "a number" for each in (ours, theirs))
        return "" if wanted == got else f"is {got[:60]}, and {wanted[:60]} {other}"
    if ours.shape != theirs.shape:
        return f"has sizes {list(theirs.shape)}, and {list(ours.shape)} {other}"
    if isinstance(ours, Folded) and ours.non_finite != theirs.non_finite:
        return f"has {theirs.non_finite} NaN or infinite values, and {ours.non_finite} {other}"
    return "" if ours.dtype == theirs.dtype else f"is {theirs.dtype}, and {ours.dtype} {other}"


def _magnitudes(named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Those of each tensor of floats, with NaN in place of zeros and masks."""
    for name, result in named.items():
        if torch.is_tensor(values := values_of(result)) and is_inexact(values) and values.numel():
            sizes = widened(values).abs()
            yield name, sizes.masked_fill_((sizes == 0) | _is_masked(result, sizes), torch.nan)


def _scales(named: Mapping[str, Any]) -> dict[str, float]:
    """The median magnitude of each."""
    found = {name: float(sizes.nanmedian().nan_to_num(0)) for name, sizes in _magnitudes(named)}
    return _shared_by_gradients(dict.fromkeys(named, 0.0) | found, 0.01)


def _largest(named: Mapping[str, Any]) -> dict[str, float]:
    found = {name: float(sizes.nan_to_num_(0).max()) for name, sizes in _magnitudes(named)}
    return _shared_by_gradients(found, 1)


def _shared_by_gradients(scales: Mapping[str, float], share: float) -> dict[str, float]:
    """A gradient that is zero but for rounding has no scale of its own, so each gets a share of the largest."""
    least = share * max((scale for name, scale in scales.items() if name.startswith(GRADIENT)), default=0)
    return {name: max(scale, least) if name.startswith(GRADIENT) else scale for name, scale in scales.items()}


def _describe_worst(ours: Any, theirs: Any, wrong: Any, other: str) -> str:
    worst = _gaps(ours, theirs).nan_to_num_(math.inf).where(wrong, -1).argmax()
    at = tuple(int(each) for each in torch.unravel_index(worst, wrong.shape)) if wrong.ndim else ()
    numbers = [values_of(each)[at].item() for each in (ours, theirs)]
    digits = next((count for count in (6, 9) if len({f"{each:.{count}g}" for each in numbers}) > 1), 17)
    wanted, got = (f"{each:.{digits}g}" if isinstance(each, (float, complex)) else each for each in numbers)
    count = f"{int(wrong.sum())} of {wrong.numel()}"
    if isinstance(ours, Folded):
        return f"has a signed sum of elements that is {got}, and {wanted} {other} ({count} such sums differ)"
    where = f" at {list(at)}" if at else ""
    return f"is {got}{where}, and {wanted} {other}" + (
        f" ({count} values differ)" if wrong.numel() > 1 else ""
    )
