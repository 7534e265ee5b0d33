"""Calls a model target once, and says how a script makes the same model."""

from __future__ import annotations

import inspect
import os
from typing import Any

import torch

from shapediag_proto.v1.job_pb2 import JobSpec
from shapediag_server.worker import models
from shapediag_server.worker.scripts import Refusal


def call_once(spec: JobSpec, found: Any) -> tuple[list[str], list[str]]:
    """The imports and the statements that make the model. A file is run by the script itself, as `target`."""
    models.check_options(spec.model)
    call = models.build_call(spec, found)
    if not isinstance(call.model, torch.nn.Module):
        raise Refusal(f"{spec.label} is a function; name a torch.nn.Module, or a script that calls one")
    with torch.no_grad():
        call.model(*call.args, **call.kwargs)
    imports, made = (
        _from_zoo(spec, call.model) if spec.HasField("zoo") else ([], _from_attribute(spec, found))
    )
    if found is not None and not isinstance(found, (tuple, torch.nn.Module)) and not inspect.isclass(found):
        lines = [f"made = {made}", "model = made[0] if isinstance(made, tuple) else made"]
    else:
        lines = [f"model = {made}"]
    first = next(iter(call.model.parameters()), None) if spec.HasField("zoo") else None
    moves = [f".to({first.dtype})"] if first is not None and first.dtype != torch.float32 else []
    moves += [f".to({spec.model.device!r})"] * bool(spec.model.device)
    return imports, ["torch.manual_seed(0)", *lines, *(f"model{each}" for each in moves)]


def _from_attribute(spec: JobSpec, found: Any) -> str:
    first, dot, rest = spec.attribute.name.partition(".")
    suffix = "[0]" if isinstance(found, tuple) else "" if isinstance(found, torch.nn.Module) else "()"
    return f"target[{first!r}]{dot}{rest}{suffix}"


def _from_zoo(spec: JobSpec, model: Any) -> tuple[list[str], str]:
    library, name = type(model).__module__.partition(".")[0], spec.zoo.name
    if library == "timm":
        return [library], f"timm.create_model({name!r}, pretrained=False)"
    if library == "torchvision":
        from torchvision.models import get_model_builder

        weights = [
            each for each in inspect.signature(get_model_builder(name)).parameters if "weights" in each
        ]
        return [
            library
        ], f"torchvision.models.get_model({name!r}{''.join(f', {each}=None' for each in weights)})"
    if library != "transformers":
        raise Refusal(
            f"cannot export from the zoo {spec.zoo.zoo}; name a script that calls {os.path.basename(name)}"
        )
    settings = model.config.to_json_string().replace("\n", "").replace("  ", "")
    config = f"transformers.{type(model.config).__name__}.from_dict(json.loads({settings!r}))"
    return ["json", library], f"transformers.{type(model).__name__}({config})"
