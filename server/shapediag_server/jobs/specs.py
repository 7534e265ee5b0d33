"""What can be said against a job before any process is started."""

from __future__ import annotations

import math
import zlib

from shapediag_proto.errors import Error
from shapediag_proto.parameters import check_parameters
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.worker.simulation.devices import DEVICES


def check(spec: pb.JobSpec) -> None:
    kind, model = spec.WhichOneof("target"), spec.model
    owner = spec.attribute.file or spec.attribute.module
    if not (spec.script or spec.module or spec.zoo.name or (owner and spec.attribute.name)):
        raise Error("the job names no target")
    for module in filter(None, (spec.module, spec.attribute.module)):
        if not all(part.replace("-", "_").isidentifier() for part in module.split(".")):
            raise Error(f"{module[:200]} is not a module name")
    if kind in ("script", "module"):
        # The worker answers for --device, since only it can say whether there is a GPU.
        given = [field.name.removesuffix("s") for field, _ in model.ListFields() if field.name != "device"]
        if given:
            raise Error(f"--{given[0]} applies to models (file.py:name, timm:NAME, ...), not to a script")
    if kind == "zoo" and spec.args:
        raise Error(f"a zoo model takes no arguments, but got {spec.args[0][:200]}")
    if model.export and model.backend:
        raise Error("--export uses no backend; give either --export or --backend")
    if spec.simulate and spec.simulate not in DEVICES:
        raise Error(f"cannot simulate {spec.simulate[:200]}; --simulate takes {' or '.join(DEVICES)}")
    if spec.simulate and model.device not in ("", "cuda", "cuda:0"):
        raise Error(
            f"--simulate compiles for one CUDA device, so it cannot go with --device {model.device[:200]}"
        )
    if spec.HasField("verify") and not spec.verify.files:
        raise Error("there is no change to verify")
    if any("\0" in each.path or not each.path.startswith("/") for each in spec.verify.files):
        raise Error("the path of a changed file must be absolute")
    if spec.HasField("cover"):
        _check_cover(spec)
    if spec.HasField("export"):
        _check_export(spec)
    if spec.HasField("repro") and spec.simulate:
        raise Error("a reproducer is confirmed with plain torch, so it cannot be made with --simulate")
    if not 0 <= spec.timeout_seconds < math.inf:
        raise Error("--timeout must be a positive number of seconds")


def _check_export(spec: pb.JobSpec) -> None:
    output, model = spec.export.output, spec.model
    if "\0" in output or output.startswith("/") or not output.endswith((".pt2", ".onnx")):
        raise Error("the export needs a relative path that ends in .pt2 or .onnx")
    if model.dynamic or model.backend or model.training or model.export or spec.simulate:
        raise Error("export finds the dynamic sizes itself, for inference, and compiles nothing")
    for each in spec.export.ranges:
        if each.choices or each.step > 1 or not 0 <= each.low <= each.high:
            raise Error(f"--range {each.name[:200]} must be LOW..HIGH, from 0 up and with no step")


def _check_cover(spec: pb.JobSpec) -> None:
    model, names = spec.model, [each.name for each in spec.cover.parameters]
    if spec.script or spec.module:
        raise Error("cover calls a function with the values of each request; name it like serve.py:serve")
    check_parameters(spec.cover)
    if model.export:
        raise Error("an exported program never recompiles; `sizes --try` says which sizes it accepts")
    if not model.inputs:
        if spec.HasField("zoo"):
            raise Error("a model needs an --input that varies, such as --input 1..32x3x224x224")
        for field, _ in model.ListFields():
            raise Error(f"--{field.name} applies to a model with --input; a function compiles as it likes")
    elif any(len(each.parameters) != len(each.sizes) for each in model.inputs):
        raise Error("an input must say of each size whether it varies")
    elif unused := [name for name in names if all(name not in each.parameters for each in model.inputs)]:
        raise Error(f"no --input has the parameter {unused[0]}; put it in one, like {unused[0]}x3x224x224")


def default_label(spec: pb.JobSpec) -> str:
    if spec.HasField("attribute"):
        return f"{spec.attribute.file or spec.attribute.module}:{spec.attribute.name}"
    if spec.HasField("zoo"):
        return f"{spec.zoo.zoo}:{spec.zoo.name}".removeprefix(":")
    return spec.script or f"-m {spec.module}"


def as_recorded(spec: pb.JobSpec) -> pb.JobSpec:
    """What a trace says of its job."""
    kept = {
        field.name: value
        for field, value in spec.ListFields()
        if field.name not in ("files", "fix", "verify", "args", "args_digest")
    }
    return pb.JobSpec(**kept, args_digest=args_digest(spec))


def args_digest(spec: pb.JobSpec) -> int:
    """Also of the job in a trace, which may be old enough to hold the arguments themselves."""
    return 1 + zlib.crc32("\0".join(spec.args).encode()) % 0xFFFF if spec.args else spec.args_digest


def apply_limits(spec: pb.JobSpec, limits: pb.Limits) -> None:
    spec.timeout_seconds = min(filter(None, (spec.timeout_seconds, limits.job_seconds)), default=0)
    spec.memory_limit_bytes = min(filter(None, (spec.memory_limit_bytes, limits.job_memory_bytes)), default=0)


def may_configure_torch(spec: pb.JobSpec) -> bool:
    """Whether the target might set variables that a torch which is already loaded would not see."""
    return any(mentions_environment(file.content) for file in spec.files)


def mentions_environment(source: bytes) -> bool:
    return b"environ" in source or b"putenv" in source
