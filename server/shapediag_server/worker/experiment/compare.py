"""How two results differ: the one definition of "agrees with eager"."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from shapediag_server.worker.experiment.results import GRADIENT, Folded, Results, is_inexact, widened

_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2}
_TOLERANCE = 1e-3
# Below this, a difference is rounding whatever the values are.
_FLOOR = 1e-6
# How many times further off a result may be than a nudge to the inputs takes it.
_NOISE = 8
# How many times further from a reference than eager a result may be.
_ROUNDING = 3
# Beyond this share of the largest value, a reference is too far from eager to be compared with.
_MOST_ROUNDING = 0.1


@contextlib.contextmanager
def exact_arithmetic(device: str) -> Iterator[None]:
    """As in PyTorch's benchmarks: on a GPU, TF32 and kernels that vary from run to run would pass for faults."""
    with contextlib.ExitStack() as restore:
        if device.startswith("cuda"):
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
            for owner, name, value in (
                (cudnn, "allow_tf32", False),
                (matmul, "allow_tf32", False),
                (cudnn, "benchmark", False),
                (cudnn, "deterministic", True),
            ):
                # torch refuses to read a TF32 flag that the model has set by its newer name.
                with contextlib.suppress(RuntimeError):
                    restore.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
            if not torch.are_deterministic_algorithms_enabled():
                torch.use_deterministic_algorithms(True, warn_only=True)
                restore.callback(torch.use_deterministic_algorithms, False)
        yield


def noise(first: Results, second: Results) -> dict[str, float] | None:
    """How far each result moved between two runs. None if one moved too far to be a reference."""
    ours, theirs, found = first.named, second.named, {}
    if ours.keys() != theirs.keys():
        return None
    scales = _scales(ours)
    for name in ours:
        one, other = _folded_alike(ours[name], theirs[name])
        if _unlike(one, other):
            return None
        if not isinstance(one, str) and _values(one).numel():
            found[name] = float(_gaps(one, other).nan_to_num_(0, float("inf")).max())
            if found[name] > _FLOOR * 10 + scales[name] * _TOLERANCES.get(one.dtype, _TOLERANCE) * 10:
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


def difference(
    expected: Results,
    actual: Results,
    slack: float = 1,
    overlap: bool = False,
    references: Sequence[Results] = (),
    floor: float = _FLOOR,
) -> str:
    """The first way in which they differ, or nothing.

    `references` are eager runs that differ from `expected` only by rounding, such as one in float64.
    A value may be a few times as far from one of those as eager's values are.
    """
    wanted, got = expected.named, actual.named
    if len(expected.outputs) != len(actual.outputs):
        return f"it returns {len(actual.outputs)} values, and {len(expected.outputs)} in eager mode"
    for name in sorted(expected.mutated.keys() ^ actual.mutated.keys()):
        if name.removesuffix(".grad") in set(expected.watched) & set(actual.watched):
            if name in actual.mutated:
                return f"it changes {name}, which eager mode does not"
            return f"eager mode changes {name}, and it does not"
    if expected.outputs.keys() != actual.outputs.keys():
        got |= dict(zip(expected.outputs, actual.outputs.values(), strict=False))
    scales, others = _scales(wanted), [reference.named for reference in references]
    largest = _largest(wanted) if references else {}
    for name in (each for each in wanted if each in got):
        ours, theirs = wanted[name], got[name]
        if overlap and torch.is_tensor(ours) and getattr(theirs, "ndim", None) == ours.ndim:
            theirs = theirs[tuple(map(slice, ours.shape))]
        ours, theirs = _folded_alike(ours, theirs)
        if unlike := _unlike(ours, theirs):
            return f"{name} {unlike}"
        if isinstance(ours, str):
            continue
        if is_inexact(_values(ours)):
            rtol = _TOLERANCES.get(ours.dtype, _TOLERANCE) * slack
            atol = scales[name] * rtol * (1 if ours.dtype in _TOLERANCES else 0.1)
            atol += _NOISE * expected.noise.get(name, 0) + floor * slack
            wrong = ~_is_close(theirs, ours, rtol, atol)
            for other in (each[name] for each in others if name in each and wrong.any()):
                if (error := _rounding_error(ours, other)) <= _MOST_ROUNDING * largest[name]:
                    wrong &= ~_is_close(theirs, other, rtol, atol + _ROUNDING * error)
                else:
                    # Eager's own small values mean little, so the tolerance is a share of the large ones.
                    wrong &= ~_is_close(theirs, ours, rtol, rtol * min(largest[name], 100 * scales[name]))
        else:
            wrong = _values(ours) != _values(theirs)
        if wrong.any():
            return f"{name} {_describe_worst(ours, theirs, wrong)}"
    return ""


def _folded_alike(ours: Any, theirs: Any) -> list[Any]:
    """Two calls that change different tensors may lie on either side of the size at which those are folded."""
    fold = isinstance(ours, Folded) or isinstance(theirs, Folded)
    return [Folded.of(each) if fold and torch.is_tensor(each) else each for each in (ours, theirs)]


def _values(result: Any) -> Any:
    return result.sums if isinstance(result, Folded) else result


def _gaps(ours: Any, theirs: Any) -> Any:
    return (widened(_values(ours)) - widened(_values(theirs))).abs()


def _is_close(result: Any, wanted: Any, rtol: float, atol: float) -> Any:
    values = widened(_values(result))
    return torch.isclose(values, _values(wanted).to(values.dtype), rtol, atol, equal_nan=True)


def _rounding_error(eager: Any, reference: Any) -> float:
    """How far apart they are at most, leaving out the last digits of a value, which for a -1e9 are large."""
    if type(eager) is not type(reference) or eager.shape != reference.shape:
        return float("inf")
    gaps = _gaps(eager, reference).nan_to_num_(0, 0)
    last_digits = 4 * torch.finfo(eager.dtype).eps * widened(_values(eager)).abs()
    return float(gaps.where(gaps > last_digits, 0).max())


def _unlike(ours: Any, theirs: Any) -> str:
    if isinstance(ours, str) or isinstance(theirs, str):
        wanted, got = (each if isinstance(each, str) else "a number" for each in (ours, theirs))
        return "" if wanted == got else f"is {got[:60]}, and {wanted[:60]} in eager mode"
    if ours.shape != theirs.shape:
        return f"has sizes {list(theirs.shape)}, and {list(ours.shape)} in eager mode"
    if isinstance(ours, Folded) and ours.non_finite != theirs.non_finite:
        return f"has {theirs.non_finite} NaN or infinite values, and {ours.non_finite} in eager mode"
    return "" if ours.dtype == theirs.dtype else f"is {theirs.dtype}, and {ours.dtype} in eager mode"


def _magnitudes(named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, result in named.items():
        if torch.is_tensor(values := _values(result)) and is_inexact(values) and values.numel():
            yield name, widened(values).abs()


def _scales(named: Mapping[str, Any]) -> dict[str, float]:
    """A typical magnitude for each. The largest would be that of a mask's -1e9."""
    found = dict.fromkeys(named, 0.0)
    for name, sizes in _magnitudes(named):
        found[name] = float(
            sizes.masked_fill_((sizes == 0) | (sizes >= 1e8), torch.nan).nanmedian().nan_to_num(0)
        )
    return _shared_by_gradients(found, 0.01)


def _largest(named: Mapping[str, Any]) -> dict[str, float]:
    return _shared_by_gradients(
        {name: float(sizes.nan_to_num_(0, 0).max()) for name, sizes in _magnitudes(named)}, 1
    )


def _shared_by_gradients(scales: Mapping[str, float], share: float) -> dict[str, float]:
    """A gradient that is zero but for rounding has no scale of its own, so each gets a share of the largest."""
    least = share * max((scale for name, scale in scales.items() if name.startswith(GRADIENT)), default=0)
    return {name: max(scale, least) if name.startswith(GRADIENT) else scale for name, scale in scales.items()}


def _describe_worst(ours: Any, theirs: Any, wrong: Any) -> str:
    worst = _gaps(ours, theirs).nan_to_num_(float("inf")).where(wrong, 0).argmax()
    at = tuple(int(each) for each in torch.unravel_index(worst, wrong.shape)) if wrong.ndim else ()
    wanted, got = (f"{_values(each)[at].item():.6g}" for each in (ours, theirs))
    count = f"{int(wrong.sum())} of {wrong.numel()}"
    if isinstance(ours, Folded):
        return f"has a signed sum of elements that is {got}, and {wanted} in eager mode ({count} such sums differ)"
    where = f" at {list(at)}" if at else ""
    return f"is {got}{where}, and {wanted} in eager mode" + (
        f" ({count} values differ)" if wrong.numel() > 1 else ""
    )
