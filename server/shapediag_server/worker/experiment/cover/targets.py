"""A function of the user's, or a model with its `--input`, as something that makes one request."""

from __future__ import annotations

import asyncio
import collections
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from shapediag_proto.v1 import job_pb2 as pb
from shapediag_server.torchtext import paths
from shapediag_server.worker import models
from shapediag_server.worker.inputs import Call, find_dtype
from shapediag_server.worker.scripts import Refusal

Values = Mapping[str, int]


class Target(NamedTuple):
    request: Callable[[Values], object]
    # As in ProbeReply.
    statement: list[str]
    preamble: list[str]
    # The installed package that holds the function, if one does.
    package: str = ""


def target_of(spec: pb.JobSpec, found: Any) -> Target:
    return _model(spec, found) if spec.model.inputs else _function(spec, found)


def _function(spec: pb.JobSpec, function: Any) -> Target:
    names = [each.name for each in spec.cover.parameters]
    if not callable(function) or inspect.isclass(function) or isinstance(function, torch.nn.Module):
        raise Refusal(
            f"{spec.label} is not a function that makes a request; for a model, give --input with a range in it"
        )
    signature = inspect.signature(function)
    try:
        taken = list(signature.parameters.values())
        by_position = [
            each.name for each in taken if each.kind is each.POSITIONAL_ONLY and each.name in names
        ]
        by_name = [name for name in names if name not in by_position]
        signature.bind_partial(*by_position, **dict.fromkeys(by_name))
    except TypeError:
        unknown = next((name for name in names if name not in signature.parameters), names[0])
        known = ", ".join(signature.parameters) or "nothing"
        raise Refusal(f"{spec.label} has no parameter {unknown}; it takes {known}") from None
    try:
        signature.bind(*by_position, **dict.fromkeys(by_name))
    except TypeError as error:
        raise Refusal(
            f"cannot call {spec.label}: {error}; give it a --range, which may be one value"
        ) from None

    def request(values: Values) -> None:
        result = function(*(values[name] for name in by_position), **{name: values[name] for name in by_name})
        if inspect.iscoroutine(result):
            asyncio.run(result)
        elif inspect.isgenerator(result):
            collections.deque(result, maxlen=0)

    target = spec.attribute
    call = f"{target.name}({', '.join([*by_position, *(f'{name}={name}' for name in by_name)])})"
    if inspect.isgeneratorfunction(function):
        call = f"list({call})"
    elif inspect.iscoroutinefunction(function):
        call = f"await {call}"
    module = target.module or Path(target.file).stem
    preamble = [f"from {module} import {target.name.partition('.')[0]}"]
    package = paths.installed_package(getattr(inspect.getmodule(function), "__file__", None) or "")
    return Target(request, [call], preamble * all(map(str.isidentifier, module.split("."))), package)


def _sized(inputs: Sequence[pb.InputSpec], values: Values) -> list[pb.InputSpec]:
    return [
        pb.InputSpec(
            name=each.name,
            dtype=each.dtype,
            sizes=[values.get(name, size) for size, name in zip(each.sizes, each.parameters, strict=True)],
        )
        for each in inputs
    ]


def _model(spec: pb.JobSpec, found: Any) -> Target:
    options = spec.model
    models.check_options(options)
    model = models.build_call(spec, found).model
    inputs = list(options.inputs)
    if spec.HasField("zoo") and type(model).__module__.startswith("transformers."):
        from shapediag_server.worker.zoos.hf import inputs_of

        inputs = inputs_of(model, inputs)
        # The decoder's input, where it was added, has the batch of the first.
        for added in inputs[len(options.inputs) :]:
            added.parameters.extend([inputs[0].parameters[0], ""])
    compiled = models.compiled(Call(model), options)

    def request(values: Values) -> None:
        call = Call.of(model, _sized(inputs, values))
        models.place(call, options)
        with torch.set_grad_enabled(options.training):
            models.mark_dynamic(call, options.dynamic)
            models.step(compiled, call, options.training)

    backend = f", backend={options.backend!r}" if options.backend else ""
    mode = "train" if options.training else "eval"
    prepared = f"model.{mode}()" if isinstance(model, torch.nn.Module) else "model"
    preamble = ["import torch", "", f"compiled = torch.compile({prepared}{backend})"]
    return Target(
        request, _statement(inputs, options, options.device or (spec.simulate and "cuda")), preamble
    )


def _statement(inputs: Sequence[pb.InputSpec], options: pb.ModelOptions, device: str) -> list[str]:
    lines, arguments = [], []
    for position, each in enumerate(sorted(inputs, key=lambda each: bool(each.name))):
        variable, dtype = each.name or f"input{position}", find_dtype(each)
        sizes = [name or str(size) for size, name in zip(each.sizes, each.parameters, strict=True)]
        more = [f"dtype={dtype}"] * (dtype != torch.float32) + [f"device={device!r}"] * bool(device)
        lines.append(f"{variable} = torch.ones({', '.join([*sizes, *more])})")
        if marked := sorted({at % len(sizes) for at in options.dynamic if -len(sizes) <= at < len(sizes)}):
            lines.append(f"torch._dynamo.maybe_mark_dynamic({variable}, {marked})")
        arguments.append(f"{variable}={variable}" if each.name else variable)
    call = f"compiled({', '.join(arguments)})"
    if options.training:
        return [*lines, f"{call}  # and then the backward pass"]
    return [*lines, "with torch.no_grad():", f"    {call}"]
