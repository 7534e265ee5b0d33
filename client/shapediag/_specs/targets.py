"""From what a user types to a JobSpec."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TypedDict

from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb

_ZOOS = ("timm", "hf", "torchvision")
_INPUT = re.compile(r"(?:(\w+)=)?([0-9]{1,15}(?:[xX][0-9]{1,15})*)(?::([\w.]+))?")


class Options(TypedDict, total=False):
    """How to run a target. Each is the option of the same name of `shapediag trace`."""

    args: Sequence[str]
    inputs: Sequence[str]
    dynamic: Sequence[int]
    backend: str | None
    device: str | None
    # A GPU to compile for without having one: "h100" or "a100".
    simulate: str | None
    training: bool
    export: bool
    timeout: float | None
    # In bytes.
    memory_limit: int | None
    python: str | os.PathLike[str] | None
    output: str | os.PathLike[str] | None
    include: Sequence[str | os.PathLike[str]]
    # False is --no-eager.
    eager: bool
    keep_going: bool
    # For experiments, which are every run but the one that `trace` records.
    allow_network: bool
    unconfined: bool


def make_spec(target: str, options: Options) -> pb.JobSpec:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"unknown option {min(unknown)}; the options are {', '.join(Options.__annotations__)}"
        )
    for name in ("args", "inputs", "dynamic", "include"):
        if isinstance(options.get(name), (str, int)):
            raise TypeError(f"{name} takes a list, not a single value")
    timeout, memory = options.get("timeout"), options.get("memory_limit")
    if timeout is not None and not timeout > 0:
        raise Error("--timeout must be a positive number of seconds")
    if memory is not None and not 0 < memory < 2**63:
        raise Error("--memory-limit must be a positive size")
    if any(abs(dimension) > 64 for dimension in options.get("dynamic", ())):
        raise Error("--dynamic takes the positions of dimensions, such as 0,2,3, and not their sizes")
    try:
        spec = pb.JobSpec(
            label=target,
            args=options.get("args", ()),
            model=pb.ModelOptions(
                inputs=[_parse_input(text) for text in options.get("inputs", ())],
                dynamic=options.get("dynamic", ()),
                backend=options.get("backend"),
                device=options.get("device"),
                training=options.get("training", False),
                export=options.get("export", False),
            ),
            simulate=(options.get("simulate") or "").lower(),
            timeout_seconds=timeout,
            memory_limit_bytes=memory,
            python=os.fspath(options.get("python") or ""),
            working_directory=os.getcwd(),
            no_eager=not options.get("eager", True),
            keep_going=options.get("keep_going", False),
            allow_network=options.get("allow_network", False),
            unconfined=options.get("unconfined", False),
        )
    except ValueError:
        raise Error("the target, its arguments and the working directory must be valid Unicode") from None
    names = [given.name for given in spec.model.inputs if given.name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Error(f"--input {repeated[0]} is given twice")
    _set_target(spec, target)
    return spec


def _parse_input(text: str) -> pb.InputSpec:
    match = _INPUT.fullmatch(text)
    if not match:
        raise Error(f"--input {text!r} is malformed; write [NAME=]SIZES[:DTYPE], as in ids=4x128:int64")
    return pb.InputSpec(name=match[1], sizes=map(int, match[2].lower().split("x")), dtype=match[3])


def _set_target(spec: pb.JobSpec, target: str) -> None:
    prefix, _, rest = target.partition(":")
    owner, colon, name = target.rpartition(":")
    if not target:
        raise Error("name a target: a script, -m MODULE, file.py:NAME, or a model such as timm:resnet18")
    if target.startswith("-m "):
        spec.module = target[3:].strip()
    elif prefix in _ZOOS and colon:
        is_folder = prefix == "hf" and os.path.isfile(os.path.join(rest, "config.json"))
        if prefix == "hf" and not is_folder and (rest.startswith((".", "/")) or rest.count("/") > 1):
            raise Error(f"there is no config.json in {rest}", "NOT_FOUND")
        spec.zoo.CopyFrom(pb.ZooModel(zoo=prefix, name=rest, is_folder=is_folder))
    elif target.endswith(".ipynb"):
        raise Error(f"{target} is a notebook; begin a cell with %%shapediag, or export a script")
    elif os.path.isfile(target) or os.path.isfile(os.path.join(target, "__main__.py")):
        spec.script = target
    elif colon and (owner.endswith(".py") or "/" not in target):
        if not all(part.isidentifier() for part in name.split(".")):
            raise Error(f"in {target}, a Python name must follow the colon")
        if owner.endswith(".py"):
            _require_file(owner)
            spec.attribute.file = owner
        else:
            spec.attribute.module = owner
        spec.attribute.name = name
    elif target.endswith(".py") or "/" in target or os.path.isdir(target):
        _require_file(target)
    else:
        spec.zoo.name = target


def _require_file(path: str) -> None:
    if os.path.isdir(path):
        raise Error(f"{path} is a directory; name a script in it")
    if not os.path.isfile(path):
        raise Error(f"no such file: {path}", "NOT_FOUND")
