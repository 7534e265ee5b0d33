"""Whether a compiled model gives what the eager one does."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import sweep_pb2
from shapediag_server.worker import models
from shapediag_server.worker.inputs import Call
from shapediag_server.worker.sweep import resizing

# As a share of the largest value, since random weights give outputs of any scale.
_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2}
_TOLERANCE = 1e-3
# How many times further from float64 than eager a compiled result may be.
_ROUNDING = 3
# Beyond this, eager is too far from float64 for rounding to be the reason.
_MOST_ROUNDING = 0.1

Results = dict[str, Any]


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


class Comparison:
    """Runs the eager calls when it is made; an error in the first is raised."""

    def __init__(self, call: Call, options: pb.ModelOptions, attempt: sweep_pb2.Attempt) -> None:
        self._options, self._attempt, self._model = options, attempt, call.model
        # A copy, so that caches and statistics that eager calls leave do not change what is compiled.
        self._eager = call.model
        with contextlib.suppress(Exception):
            self._eager = copy.deepcopy(call.model)
        models.dynamic_dimensions(call, options.dynamic)
        self._expected = [(call, self._results(self._eager, self._eager, call))]
        self._add_second_size(call)
        attempt.sizes.extend(resizing.describe(each) for each, _ in self._expected)

    def judge(self, function: Callable[..., Any]) -> None:
        if self._options.training and self._options.backend in ("", "inductor"):
            from torch._inductor import config

            # Inductor's own random numbers would make every model with dropout differ.
            config.fallback_random = True
        for call, expected in self._expected:
            actual = self._results(function, self._model, call, mark=True)
            if not actual and not expected:
                self._attempt.notes.append("it returns no tensor or number, so nothing was compared")
            if not self._attempt.mismatch and (mismatch := self._mismatch(call, expected, actual)):
                self._attempt.mismatch = f"at {resizing.describe(call)}, {mismatch}"

    def _add_second_size(self, call: Call) -> None:
        wanted = list(self._options.dynamic)
        for dimensions in filter(None, [wanted, *([[0]] if 0 in wanted and len(wanted) > 1 else [])]):
            larger = resizing.grown(call, dimensions)
            try:
                self._expected.append((larger, self._results(self._eager, self._eager, larger)))
                return
            except Exception as error:
                reason = next(iter(str(error).splitlines()), type(error).__name__)[:200]
                self._attempt.notes.append(
                    f"not checked at {resizing.describe(larger)}, where eager fails: {reason}"
                )

    def _results(self, function: Callable[..., Any], model: Any, call: Call, mark: bool = False) -> Results:
        call = resizing.copied(call)
        if mark:
            models.mark_dynamic(call, self._options.dynamic)
        leaves = dict(model.named_parameters()) if isinstance(model, torch.nn.Module) else {}
        leaves |= {f"input {n}": each for n, each in enumerate(models.tensors_in((call.args, call.kwargs)))}
        for leaf in leaves.values():
            leaf.grad = None
        torch.manual_seed(0)
        output = models.step(function, call, self._options.training)
        results = {f"output {n}": each for n, each in enumerate(_values(output))}
        if gradients := [leaf.grad.flatten() for leaf in leaves.values() if leaf.grad is not None]:
            # Together, because a gradient that is zero but for rounding has no scale of its own.
            results["the gradient"] = torch.cat([each.to_dense() for each in gradients])
        return results

    def _mismatch(self, call: Call, expected: Results, actual: Results) -> str:
        if expected.keys() != actual.keys():
            return f"it gives {len(actual)} results and eager gives {len(expected)}"
        if not (differences := list(_differences(expected, actual))):
            return ""
        if varying := list(_differences(expected, self._results(self._eager, self._eager, call))):
            self._attempt.eager_varies = True
            return f"{varying[0][0]} differs between two eager runs, so accuracy is not known"
        exact = self._in_float64(call)
        for name, difference in differences:
            if name not in exact or not expected[name].is_floating_point():
                return f"{name} {difference}"
            eager_error = _error(exact[name], expected[name])
            if eager_error > _MOST_ROUNDING or _error(exact[name], actual[name]) > _ROUNDING * eager_error:
                return f"{name} {difference}"
        return ""

    def _in_float64(self, call: Call) -> Results:
        """Nothing if the model draws random numbers, since those depend on the dtype."""
        with contextlib.suppress(Exception):
            model = copy.deepcopy(self._eager)
            model = model.double() if isinstance(model, torch.nn.Module) else model
            wide = resizing.map_inputs(call, lambda each: each.double() if each.is_floating_point() else each)
            untouched = torch.manual_seed(0).get_state()
            devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
            results = self._results(model, model, wide)
            after = [torch.get_rng_state(), *(torch.cuda.get_rng_state_all() if devices else [])]
            if all(map(torch.equal, [untouched, *devices], after)):
                return results
        return {}


def _values(output: Any) -> Iterator[Any]:
    for leaf in pytree.tree_leaves(output):
        if isinstance(leaf, torch.Tensor):
            yield leaf.detach().to_dense().clone()
        elif isinstance(leaf, (int, float)):
            yield torch.tensor(leaf)
        elif dataclasses.is_dataclass(leaf):
            yield from _values([getattr(leaf, field.name) for field in dataclasses.fields(leaf)])


def _differences(expected: Results, actual: Results) -> Iterator[tuple[str, str]]:
    for name, wanted in expected.items():
        got = actual.get(name)
        if got is None:
            yield name, "is absent"
        elif got.shape != wanted.shape:
            yield name, f"has sizes {list(got.shape)}, and {list(wanted.shape)} in eager"
        elif not (wanted.is_floating_point() or wanted.is_complex()):
            if not torch.equal(wanted, got):
                yield name, f"differs from eager in {int((wanted != got).sum())} of {wanted.numel()} values"
        elif (error := _error(wanted, got)) > _TOLERANCES.get(wanted.dtype, _TOLERANCE):
            amount = (
                "where one is NaN or infinite"
                if math.isinf(error)
                else f"by {error:.2g} of its largest value"
            )
            yield name, f"differs from eager {amount}"


def _error(wanted: Any, got: Any) -> float:
    if wanted.shape != got.shape:
        return math.inf
    finite = wanted.isfinite()
    got = got.to(wanted.dtype)
    if not torch.equal(finite, got.isfinite()) or not torch.allclose(
        wanted[~finite], got[~finite], equal_nan=True
    ):
        return math.inf
    if not finite.any():
        return 0.0
    scale = float(wanted[finite].abs().max())
    return float((wanted[finite] - got[finite]).abs().max()) / (scale or 1.0)
