"""Whether a compiled model gives what the eager one does."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import sweep_pb2, trace_pb2
from shapediag_server.worker import models
from shapediag_server.worker.experiment.inputs import resized
from shapediag_server.worker.experiment.results import Results, weighted_outputs
from shapediag_server.worker.experiment.rounding import Rounding, Unsteady, compiled_difference, swapped
from shapediag_server.worker.inputs import Call
from shapediag_server.worker.sweep import causes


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
        attempt.sizes.extend(_describe(each) for each, _ in self._expected)

    def judge(self, function: Callable[..., Any]) -> None:
        if self._options.training and self._options.backend in ("", "inductor"):
            from torch._inductor import config

            # Inductor's own random numbers would make every model with dropout differ.
            config.fallback_random = True
        for call, expected in self._expected:
            actual = self._results(function, self._model, call, mark=True)
            if not any(each.has_values or each.gradients for each in (expected, actual)):
                self._attempt.notes.append("it returns no tensor or number, so nothing was compared")
            if not self._attempt.mismatch and (mismatch := self._mismatch(call, expected, actual)):
                self._attempt.mismatch = f"at {_describe(call)}, {mismatch}"
                self._wrong = call, mismatch

    def cause(self, scratch: Path) -> trace_pb2.ResultCheck:
        """Of the mismatch. It compiles the model several times more."""
        call, mismatch = self._wrong
        calls = [each for each, _ in self._expected]
        found = causes.wrong_result(
            calls[: [each is call for each in calls].index(True) + 1], self._options, scratch
        )
        found.call, found.difference = f"{found.function}({_describe(call)})", mismatch
        return trace_pb2.ResultCheck(wrong=[found])

    def _add_second_size(self, call: Call) -> None:
        wanted = list(self._options.dynamic)
        for dimensions in filter(None, [wanted, *([[0]] if 0 in wanted and len(wanted) > 1 else [])]):
            larger = _grown(call, dimensions)
            try:
                self._expected.append((larger, self._results(self._eager, self._eager, larger)))
                return
            except Exception as error:
                reason = next(iter(str(error).splitlines()), type(error).__name__)[:200]
                self._attempt.notes.append(f"not checked at {_describe(larger)}, where eager fails: {reason}")

    def _results(self, function: Callable[..., Any], model: Any, call: Call, mark: bool = False) -> Results:
        call, results = models.copied(call), Results()
        if mark:
            models.mark_dynamic(call, self._options.dynamic)
        leaves = dict(model.named_parameters()) if isinstance(model, torch.nn.Module) else {}
        leaves |= {f"input {name}": leaf for name, leaf in models.arguments_of(call).leaves().items()}
        leaves = {name: leaf for name, leaf in leaves.items() if torch.is_tensor(leaf) and leaf.requires_grad}
        for leaf in leaves.values():
            leaf.grad = None
        torch.manual_seed(0)
        output = function(*call.args, **call.kwargs)
        results.add_output(output)
        results.note_precision([*leaves.values(), *models.tensors_in((call.args, call.kwargs))])
        if self._options.training:
            outputs, weights = weighted_outputs(output)
            # Unlike `autograd.grad`, this reaches weights in a closure and works with reentrant checkpoints.
            if outputs:
                torch.autograd.backward(outputs, weights)
            else:
                models.backward_of_sum(output)
            results.keep_gradients(leaves, [leaf.grad for leaf in leaves.values()])
        return results

    def _mismatch(self, call: Call, expected: Results, actual: Results) -> str:
        try:
            return compiled_difference(expected, actual, functools.partial(self._rounded, call))
        except Unsteady as varying:
            self._attempt.eager_varies = True
            return f"two eager runs differ, so accuracy is not known: in the second, {varying}"

    def _rounded(self, call: Call, rounding: Rounding) -> Results:
        model = self._eager
        tensors = []
        if isinstance(model, torch.nn.Module):
            tensors = [*model.parameters(), *(model.buffers() if rounding.converts_buffers else ())]

        def function(*args: Any, **kwargs: Any) -> Any:
            with rounding.entered():
                return model(*args, **kwargs)

        with swapped((each, rounding.convert) for each in tensors):
            try:
                return self._results(function, model, models.copied(call, rounding.convert))
            finally:
                for tensor in tensors:
                    tensor.grad = None


def _grown(call: Call, wanted: Sequence[int]) -> Call:
    dynamic = {id(tensor): found for tensor, found in models.dynamic_dimensions(call, wanted)}
    generator = torch.Generator().manual_seed(0)

    def grow(tensor: Any) -> Any:
        sizes = list(tensor.shape)
        for dimension in dynamic.get(id(tensor), ()):
            if size := sizes[dimension]:
                # Keeps the divisibility that strides and windows tend to need.
                sizes[dimension] += next((step for step in (32, 8) if size % step == 0), 1)
        return resized(tensor.detach().cpu(), sizes, generator)

    return models.copied(call, grow)


def _describe(call: Call) -> str:
    tensors = models.tensors_in((call.args, call.kwargs))
    return " ".join("x".join(map(str, tensor.shape)) or "scalar" for tensor in tensors)
