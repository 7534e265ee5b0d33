"""From the arguments of `cover` to a job."""

from __future__ import annotations

import inspect
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from shapediag._specs.targets import Options, make_spec
from shapediag_proto.errors import Error
from shapediag_proto.parameters import check_parameters, parse_parameter, values_of
from shapediag_proto.v1 import job_pb2 as pb

Target = str | os.PathLike[str] | Callable[..., object]
# {"batch": range(1, 33), "side": [224, 256], "length": "1..512"}, or ["batch=1..32"].
Ranges = Mapping[str, Iterable[int] | str | int] | Sequence[str]
Calls = Iterable[Mapping[str, int] | pb.Request]
_INLINE = r"[0-9]+\.\.[0-9]+|[0-9]+(?:,[0-9]+)+"


def cover_spec(target: Target, ranges: Ranges, calls: Calls | None, options: Options) -> pb.JobSpec:
    if isinstance(ranges, Mapping):
        ranges = [f"{name}={_written(name, values)}" for name, values in ranges.items()]
    parameters = [parse_parameter(each) for each in ([ranges] if isinstance(ranges, str) else ranges)]
    task = pb.CoverTask(parameters=parameters, only_check=calls is not None, calls=map(_request, calls or ()))
    given = options.get("inputs", ())
    inputs = [] if isinstance(given, str) else [_input(text, at, task) for at, text in enumerate(given)]
    if inputs and not task.parameters:
        raise Error("no --input varies; put a range in place of a size, as in 1..32x3x224x224")
    check_parameters(task)
    least = {each.name: values_of(each)[0] for each in task.parameters}
    concrete = [
        head + "x".join(str(least.get(each, each)) for each in sizes) + tail for head, sizes, tail in inputs
    ]
    spec = make_spec(_named(target), options | {"inputs": concrete or given})
    for made, (_, sizes, _) in zip(spec.model.inputs, inputs, strict=True):
        made.parameters.extend(each if each in least else "" for each in sizes)
    spec.cover.CopyFrom(task)
    return spec


def parse_call(text: str) -> dict[str, int]:
    pairs = [re.fullmatch(r"\s*(\w+)\s*=\s*(-?[0-9]{1,12})\s*", each) for each in text.split(",")]
    if not all(pairs):
        raise Error(f"{text!r} is not a call; write it like batch=1,length=7")
    return {each[1]: int(each[2]) for each in pairs if each}


def _written(name: str, values: Iterable[int] | str | int) -> str:
    if isinstance(values, (str, int)):
        return str(values)
    if isinstance(values, range) and values.step > 0:
        return f"{values.start}..{values.stop - 1}:{values.step}"
    try:
        written = ",".join(str(operator.index(each)) for each in values)
    except TypeError:
        raise Error(f"the values of {name} must be ints; they are {values!r}") from None
    if not written:
        raise Error(f"the range of {name} is empty")
    return written


def _request(call: Mapping[str, int] | pb.Request) -> pb.Request:
    try:
        return call if isinstance(call, pb.Request) else pb.Request(values=dict(call))
    except (TypeError, ValueError):
        raise Error(
            f"a warm-up call is an int for each parameter, like {{'batch': 1}}; not {call!r}"
        ) from None


def _named(target: Target) -> str:
    if not callable(target):
        return os.fspath(target)
    function = inspect.unwrap(target)
    path = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    if path is None or "<" in function.__qualname__:
        raise Error("a fresh process must be able to import the function, so define it at the top of a file")
    return f"{path}:{function.__qualname__}"


def _input(text: str, position: int, task: pb.CoverTask) -> tuple[str, list[str], str]:
    """What comes before its sizes, each as a number or a parameter, and what comes after them.

    A range that stands in place of a size is added to the task.
    """
    names = sorted((re.escape(each.name) for each in task.parameters if each.name), key=len, reverse=True)
    size = "|".join([*names, _INLINE, "[0-9]+"])
    whole = re.fullmatch(rf"(\w+=|)((?:{size})(?:x(?:{size}))*)(:[\w.]+|)", text)
    if not whole:
        raise Error(
            f"--input {text!r} is malformed; each size is a number, a range or the name of a --range, "
            "as in 1..32x3x224x224 or ids=batchxlength:int64"
        )
    sizes = re.findall(rf"({size})(?:x|$)", whole[2])
    for dimension, each in enumerate(sizes):
        if re.fullmatch(_INLINE, each):
            sizes[dimension] = f"{whole[1][:-1] or f'input{position}'}_{dimension}"
            task.parameters.append(parse_parameter(f"{sizes[dimension]}={each}"))
    return whole[1], sizes, whole[3]
