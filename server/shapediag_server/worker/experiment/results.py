"""What a call gave, in a form that another process can read."""

from __future__ import annotations

import enum
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from shapediag_server.worker.arguments import is_plain, leaves

GRADIENT = "the gradient of "
# 16 MB of float32. It counts elements so that a float64 run is folded whenever the ordinary one is.
_MOST_ELEMENTS = 4 << 20
# A prime, so that a column of a matrix is spread over all the sums.
_SUMS = 4093
_BLOCK_ROWS = 64


@dataclass(frozen=True)
class Folded:
    """A large tensor as a few thousand sums, each of other elements, with fixed pseudo-random signs."""

    sums: Any
    shape: tuple[int, ...]
    dtype: Any
    # These count as zero in the sums, where each would hide all the other elements.
    non_finite: int

    @classmethod
    def of(cls, tensor: Any) -> Folded:
        """It only adds elementwise, since the order of a reduction depends on the thread count."""
        generator = torch.Generator().manual_seed(0)

        def signs(*sizes: int) -> Any:
            return (torch.randint(2, sizes, generator=generator, device="cpu") * 2 - 1).to(total)

        dtype = widened(tensor.new_empty(0)).dtype if is_inexact(tensor) else torch.int64
        total, non_finite = tensor.new_zeros(_BLOCK_ROWS, _SUMS, dtype=dtype), 0
        blocks = tensor.reshape(-1).split(total.numel())
        for block, row_signs in zip(blocks, signs(len(blocks), _BLOCK_ROWS, 1), strict=True):
            block = torch.nn.functional.pad(block.to(dtype), (0, total.numel() - len(block))).view_as(total)
            finite = block.nan_to_num(0, 0, 0)
            non_finite += (finite != block).count_nonzero()
            total.addcmul_(finite, row_signs)
        sums = sum(total * signs(*total.shape), total.new_zeros(_SUMS)).cpu()
        # At the scale of the elements, the same tolerances hold.
        sums = sums * (_SUMS / max(tensor.numel(), 1)) ** 0.5 if is_inexact(tensor) else sums
        return cls(sums, tuple(tensor.shape), tensor.dtype, int(non_finite))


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
    # Only the order of the outputs counts, and not their names.
    is_flat: bool = False
    # The coarsest type of floats that the call is known to use.
    precision: Any = None
    random_after: str = ""
    # The arguments that it was given.
    inputs: dict[str, Any] = field(default_factory=dict)
    # By the names of `named`: how far other rounding or another run moves each, and its value in float64.
    noise: dict[str, float] = field(default_factory=dict)
    exact: dict[str, Any] = field(default_factory=dict)
    # The file with the weights that it ran with, if another run's may differ.
    weights: str = ""
    # Printed output and text files, which are compared word by word.
    texts: dict[str, str] = field(default_factory=dict)

    def add_output(self, output: Any) -> None:
        for name, leaf in leaves(output, "output"):
            if (value := portable(leaf)) is not None:
                self.outputs[name] = value
            elif not callable(leaf):
                self.opaque.append(f"{name} is a {type(leaf).__name__}")
        self.note_precision(leaf for _, leaf in leaves(output, ""))

    def note_precision(self, values: Iterable[Any]) -> None:
        """From the tensors among them, and the modes that are on."""
        tensors = [each for each in values if isinstance(each, torch.Tensor)]
        casts = [
            torch.get_autocast_dtype(each) for each in ("cpu", "cuda") if torch.is_autocast_enabled(each)
        ]
        # TF32 has the digits of float16.
        casts += [torch.float16] * any(map(_may_use_tf32, tensors))
        self.precision = coarsest([self.precision, *(each.dtype for each in tensors), *casts])

    def add_mutated(self, tensors: Mapping[str, Any]) -> None:
        self.mutated |= portable_or_folded(tensors)

    def add_gradients(self, output: Any, inputs: Mapping[str, Any]) -> None:
        """Differentiate the weighted outputs. No `.grad` changes, and an error is kept and not raised."""
        if not _floats(output) or not inputs or not torch.is_grad_enabled():
            return
        outputs, weights = weighted_outputs(output)
        found: Any = [None] * len(inputs)
        try:
            if outputs:
                found = torch.autograd.grad(outputs, list(inputs.values()), weights, allow_unused=True)
        except Exception as error:
            self.backward_error = headline(error)
            return
        self.keep_gradients(inputs, found)

    def keep_gradients(self, inputs: Mapping[str, Any], gradients: Sequence[Any]) -> None:
        """A gradient of None counts as zeros."""
        filled = {
            name: _zeros_like(leaf) if gradient is None else gradient
            for (name, leaf), gradient in zip(inputs.items(), gradients, strict=True)
        }
        self.gradients |= portable_or_folded(filled)

    @property
    def has_values(self) -> bool:
        return bool(self.mutated) or any(
            not isinstance(each, str) or each != "None" for each in self.outputs.values()
        )

    @property
    def named(self) -> dict[str, Any]:
        mutated = {f"{name} after the call": each for name, each in self.mutated.items()}
        return self.outputs | mutated | {GRADIENT + name: each for name, each in self.gradients.items()}

    def save(self, path: Path) -> int:
        with path.open("wb") as file:
            torch.save(vars(self), file)
            return file.tell()

    @classmethod
    def load(cls, path: Path) -> Results:
        with torch.serialization.safe_globals([Folded]):
            return cls(**torch.load(path, weights_only=True, mmap=True))


def headline(error: BaseException) -> str:
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    return f"{type(error).__name__}: {next(iter(without_colours.strip().splitlines()), '')}"[:200]


def _may_use_tf32(tensor: Any) -> bool:
    if not (tensor.is_cuda and tensor.dtype == torch.float32):
        return False
    try:
        is_kernel = isinstance(tensor, torch.nn.Parameter) and tensor.ndim > 2
        return bool(torch.backends.cuda.matmul.allow_tf32 or (is_kernel and torch.backends.cudnn.allow_tf32))
    except RuntimeError:
        # torch refuses to read a flag that was set by its newer name.
        return True


def coarsest(dtypes: Iterable[Any]) -> Any:
    """Of the types of floats that arithmetic is done in. None if there is none."""
    floats = (each for each in dtypes if each and each.is_floating_point and each.itemsize > 1)
    return max(floats, key=lambda each: torch.finfo(each).eps, default=None)


def values_of(result: Any) -> Any:
    return result.sums if isinstance(result, Folded) else result


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def widened(tensor: Any) -> Any:
    """In a dtype that is fit for subtracting. float32 is, and is not copied."""
    if tensor.is_complex():
        return tensor if tensor.element_size() >= 8 else tensor.cfloat()
    return tensor.float() if tensor.is_floating_point() and tensor.element_size() <= 4 else tensor.double()


def _zeros_like(tensor: Any) -> Any:
    """It takes no memory."""
    return torch.zeros((), dtype=tensor.dtype, device=tensor.device).expand(tensor.shape)


def _floats(output: Any) -> list[Any]:
    tensors = [leaf for _, leaf in leaves(output, "") if isinstance(leaf, torch.Tensor)]
    return [tensor for tensor in tensors if tensor.is_floating_point() and not tensor.is_nested]


def weighted_outputs(output: Any) -> tuple[list[Any], list[Any]]:
    """The outputs that require grad, and fixed random weights, since a plain sum would hide a permutation."""
    generator, floats = torch.Generator().manual_seed(0), _floats(output)
    # All are drawn, so that an output which loses its gradient does not change the weights of the others.
    weights = [torch.rand(each.shape, generator=generator, device="cpu").add(0.5).to(each) for each in floats]
    live = [at for at, tensor in enumerate(floats) if tensor.requires_grad]
    return [floats[at] for at in live], [weights[at] for at in live]


def portable_or_folded(values: Mapping[str, Any]) -> dict[str, Any]:
    sizes = {name: each.numel() for name, each in values.items() if isinstance(each, torch.Tensor)}
    too_many = sum(sizes.values()) > _MOST_ELEMENTS
    found = {}
    for name, value in values.items():
        if too_many and sizes.get(name, 0) > 4 * _SUMS and is_plain(dense := value.detach().to_dense()):
            value = Folded.of(dense)
        if (kept := value if isinstance(value, Folded) else portable(value)) is not None:
            found[name] = kept
    return found


def portable(value: Any) -> Any:
    """A plain tensor on the CPU or a text, or None if it is neither."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufc":
        value = torch.from_numpy(numpy.array(value))
    if isinstance(value, (bool, float, complex)) or (isinstance(value, int) and abs(value) < 2**63):
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None, device="cpu")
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
