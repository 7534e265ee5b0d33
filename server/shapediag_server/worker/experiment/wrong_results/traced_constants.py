"""The line at which `torch.jit`'s tracer, which the legacy ONNX exporter uses, keeps a number of the example."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.worker.experiment.calls import Call
from shapediag_server.worker.experiment.wrong_results.source_lines import users_frame

# The tracer makes each size a tensor. These give Python its value, which is a constant from then on.
_CONVERSIONS = ("__index__", "__int__", "__float__", "__bool__", "__len__", "item", "tolist")
Numbers = Mapping[tuple[str, int], Sequence[Any]]


class _Conversions(TorchFunctionMode):
    """Notes the numbers that each line takes out of tensors. A line of `forced` gets those numbers instead."""

    def __init__(self, forced: Numbers) -> None:
        super().__init__()
        self._forced = {line: iter(numbers) for line, numbers in forced.items()}
        self.numbers: dict[tuple[str, int], list[Any]] = defaultdict(list)

    def __torch_function__(self, func: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") not in _CONVERSIONS or (frame := users_frame()) is None:
            return result
        self.numbers[line := (frame.f_code.co_filename, frame.f_lineno)].append(result)
        return next(self._forced.get(line, iter(())), result)


def first_wrong(
    example: Call, call: Call, is_wrong: Callable[[Callable[..., Any]], bool]
) -> Iterator[WrongResult]:
    """The first line that makes the call wrong when it alone gets the example's numbers."""
    module = call.kept.site.holder
    example.run(_traced(module, kept := _Conversions({})))
    call.run(_traced(module, needed := _Conversions({})))
    for (file, line), numbers in needed.numbers.items():
        others = kept.numbers.get((file, line), [])
        pair = next(((old, new) for old, new in zip(others, numbers, strict=False) if old != new), None)
        if pair and is_wrong(_traced(module, _Conversions({(file, line): others}))):
            yield WrongResult(
                first=WrongResult.Line(file=file, line=line),
                first_difference="the tracer keeps the example's {} here, and this call has {}".format(*pair),
            )
            return


def _traced(module: Any, mode: _Conversions) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with warnings.catch_warnings(), mode:
            warnings.simplefilter("ignore", torch.jit.TracerWarning)
            return torch.jit._get_trace_graph(module, args, kwargs)[1]

    return run
