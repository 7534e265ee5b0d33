"""Whether a compiled model gives what the eager one does."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import sweep_pb2
from shapediag_server.worker import models
from shapediag_server.worker.experiment import compare
from shapediag_server.worker.experiment.inputs import nudged, resized
from shapediag_server.worker.experiment.results import Results, weighted_outputs
from shapediag_server.worker.inputs import Call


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
        # No floor, since random weights give outputs of any scale.
        if not compare.difference(expected, actual, floor=0):
            return ""
        if varying := compare.difference(expected, self._results(self._eager, self._eager, call), floor=0):
            self._attempt.eager_varies = True
            return f"two eager runs differ, so accuracy is not known: in the second, {varying}"
        references = []
        for run in (self._in_float64, self._nudged):
            with contextlib.suppress(Exception):
                references += run(copy.deepcopy(self._eager), call)
            if not (found := compare.difference(expected, actual, references=references, floor=0)):
                break
        return found

    def _in_float64(self, model: Any, call: Call) -> list[Results]:
        """Nothing if the model draws random numbers, since those depend on the dtype."""
        model = model.double() if isinstance(model, torch.nn.Module) else model
        wide = models.copied(call, lambda tensor: tensor.double() if tensor.is_floating_point() else tensor)
        untouched = torch.manual_seed(0).get_state()
        devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        results = self._results(model, model, wide)
        after = [torch.get_rng_state(), *(torch.cuda.get_rng_state_all() if devices else [])]
        return [results] if all(map(torch.equal, [untouched, *devices], after)) else []

    def _nudged(self, model: Any, call: Call) -> list[Results]:
        """With other last digits in the weights too, since a language model's inputs are integers."""

        def nudge(tensor: Any) -> Any:
            return nudged({"": tensor.detach().cpu()})[""]

        for weight in model.parameters() if isinstance(model, torch.nn.Module) else ():
            weight.data.copy_(nudge(weight))
        return [self._results(model, model, models.copied(call, nudge))]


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
