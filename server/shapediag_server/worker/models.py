"""Compiles or exports a model and calls it once."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.worker import zoos
from shapediag_server.worker.arguments import Arguments, with_metadata_of
from shapediag_server.worker.inputs import Call, find_dtype
from shapediag_server.worker.scripts import Refusal, suggest
from shapediag_server.worker.zoos import torchbench


def run_model(spec: pb.JobSpec, found: object) -> None:
    """Run the zoo model that `spec` names, or else `found`, the user's own object."""
    options = spec.model
    check_options(options)
    call = build_call(spec, found)
    with torch.set_grad_enabled(options.training):
        if options.export:
            _export(call, dynamic_dimensions(call, options.dynamic))
        else:
            mark_dynamic(call, options.dynamic)
            step(compiled(call, options), call, options.training)


def check_options(options: pb.ModelOptions) -> None:
    find_device(options.device or "cpu")
    _find_backend(options.backend or "inductor")
    for wanted in options.inputs:
        find_dtype(wanted)


def build_call(spec: pb.JobSpec, found: object) -> Call:
    options = spec.model
    torch.manual_seed(0)
    if spec.zoo.zoo == "torchbench":
        call = torchbench.build(spec.zoo.name, options)
    elif spec.HasField("zoo"):
        call = zoos.build(spec.zoo, options.inputs)
        _match_precision(call)
    else:
        call = _user_call(found, options.inputs, spec.label)
    _check_arguments(call, spec.label)
    if isinstance(call.model, torch.nn.Module):
        call.model.train(options.training)
    place(call, options)
    return call


def place(call: Call, options: pb.ModelOptions) -> None:
    """Put it on its device, and see that training has something to differentiate."""
    if options.device:
        _move(call, torch.device(options.device))
    if options.training and not options.export and not _has_parameters(call.model):
        for tensor in tensors_in((call.args, call.kwargs)):
            if tensor.is_floating_point():
                tensor.requires_grad_()


def find_device(name: str) -> Any:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise Refusal(f"unknown device {name}; try cpu, cuda or cuda:1") from None
    if device.type == "cuda" and not torch.cuda.is_available():
        why = "no GPU is visible" if torch.version.cuda else f"torch {torch.__version__} is a CPU build"
        raise Refusal(f"--device {name} needs a GPU, and {why}; use a machine that has one, or --simulate")
    try:
        torch.empty(0, device=device)
    except Exception as error:
        raise Refusal(f"device {name} is not usable: {str(error).splitlines()[0][:200]}") from None
    return device


def _find_backend(name: str) -> str:
    known = torch.compiler.list_backends(exclude_tags=())
    if name not in known:
        raise Refusal(f"unknown backend {name}{suggest(name, known) or '; try inductor, aot_eager or eager'}")
    return name


def _binds(function: Callable[..., Any], *args: Any, **kwargs: Any) -> str:
    """Why these arguments do not fit, or nothing if they do."""
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        return str(error)
    except ValueError:
        return "its signature is unknown" if not args and not kwargs else ""
    return ""


def _is_factory(found: Callable[..., Any], inputs: Sequence[pb.InputSpec]) -> bool:
    if isinstance(found, torch.nn.Module) or _binds(found):
        return False
    # A function of *args can be called with nothing too, but with --input it is what to compile.
    kinds = [parameter.kind for parameter in inspect.signature(found).parameters.values()]
    return inspect.isclass(found) or not (inputs and kinds[:1] == [inspect.Parameter.VAR_POSITIONAL])


def _user_call(found: Any, inputs: Sequence[pb.InputSpec], label: str) -> Call:
    if inspect.isclass(found) and (missing := _binds(found)):
        raise Refusal(f"cannot construct {label}: {missing}; name a function that returns the model")
    if callable(found) and _is_factory(found, inputs):
        found = found()
    examples: Any = None
    if isinstance(found, tuple) and len(found) == 2:
        found, examples = found
    if not callable(found):
        raise Refusal(f"{label} gives a {type(found).__name__}, not a model, a function or (model, inputs)")
    if inputs:
        return Call.of(found, inputs)
    if examples is None:
        raise Refusal(f"{label} needs inputs: pass --input 4x8, or return (model, inputs)")
    return Call.on(found, examples)


def _check_arguments(call: Call, label: str) -> None:
    function = call.model.forward if isinstance(call.model, torch.nn.Module) else call.model
    if problem := _binds(function, *call.args, **call.kwargs):
        names = ", ".join(inspect.signature(function).parameters)
        raise Refusal(f"the inputs do not fit {label}: {problem}; it takes {names}")


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _match_precision(call: Call) -> None:
    floats = [tensor for tensor in tensors_in((call.args, call.kwargs)) if tensor.is_floating_point()]
    if floats and isinstance(call.model, torch.nn.Module):
        call.model.to(floats[0].dtype)


def _move(call: Call, device: Any) -> None:
    if isinstance(call.model, torch.nn.Module):
        call.model.to(device)
    moved = pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), (call.args, call.kwargs))
    call.args, call.kwargs = moved


def dynamic_dimensions(call: Call, wanted: Sequence[int]) -> list[tuple[Any, list[int]]]:
    tensors = tensors_in((call.args, call.kwargs))
    rank = max((tensor.dim() for tensor in tensors), default=0)
    for dimension in wanted:
        if not -rank <= dimension < rank:
            raise Refusal(f"--dynamic {dimension}: no input has that dimension (the highest rank is {rank})")
    return [(t, sorted({d % t.dim() for d in wanted if -t.dim() <= d < t.dim()})) for t in tensors]


def arguments_of(call: Call) -> Arguments:
    return Arguments.of(getattr(call.model, "forward", call.model), call.args, call.kwargs)


def copied(call: Call, change: Callable[[Any], Any] = lambda tensor: tensor) -> Call:
    """The call with copies of its inputs, since a model may write to them, and with each tensor changed."""
    arguments = arguments_of(call)
    tensors = {name: leaf for name, leaf in arguments.leaves().items() if isinstance(leaf, torch.Tensor)}
    # By identity, so that a tensor which is passed twice stays one tensor.
    changed = {id(tensor): with_metadata_of(change(tensor), tensor) for tensor in tensors.values()}
    arguments = arguments.copied({name: changed[id(tensor)] for name, tensor in tensors.items()})
    return Call(call.model, arguments.args, dict(arguments.kwargs))


def mark_dynamic(call: Call, wanted: Sequence[int]) -> None:
    for tensor, dimensions in dynamic_dimensions(call, wanted):
        for dimension in dimensions:
            torch._dynamo.maybe_mark_dynamic(tensor, dimension)


def compiled(call: Call, options: pb.ModelOptions, **settings: Any) -> Any:
    return torch.compile(call.model, backend=options.backend or "inductor", **settings)


def step(function: Callable[..., Any], call: Call, training: bool) -> Any:
    """The output of `function` on the call's inputs, after a backward pass if `training`."""
    output = function(*call.args, **call.kwargs)
    if training:
        backward_of_sum(output)
    return output


def backward_of_sum(output: Any) -> None:
    losses = [tensor.float().sum() for tensor in tensors_in(output) if tensor.requires_grad]
    if not losses:
        raise Refusal("--training: no output of the model depends on anything that has a gradient")
    torch.stack(losses).sum().backward()


def _has_parameters(model: object) -> bool:
    return isinstance(model, torch.nn.Module) and any(True for _ in model.parameters())


def _export(call: Call, dynamic: list[tuple[Any, list[int]]]) -> None:
    module = call.model
    if not isinstance(module, torch.nn.Module):
        module = torch.nn.Module()
        module.forward = call.model
    shapes = torch.export.ShapesCollection()
    for tensor, dimensions in dynamic:
        shapes[tensor] = dict.fromkeys(dimensions, torch.export.Dim.AUTO)
    any_dynamic = any(dimensions for _, dimensions in dynamic)
    torch.export.export(module, call.args, call.kwargs, dynamic_shapes=shapes if any_dynamic else None)
