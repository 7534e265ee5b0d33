"""What survives of a graph's guards in the thing that runs it: a guard filter, module(), ONNX or AOTInductor."""

from __future__ import annotations

import os
import sys
from typing import Any

from torch.utils._pytree import tree_leaves

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.locating.dynamo import dynamo_stack
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import sources

_MOST_DIMENSIONS = 16
_ON_SIZES = ("TENSOR_MATCH", "CONSTANT_MATCH", "EQUALS_MATCH")


@observes("torch._dynamo.guards:CheckFunctionManager.compile_check_fn", required=False)
def _installed(session: Session, manager: Any, builder: Any, kept: Any, *_: Any, **__: Any) -> None:
    """By now torch has called the filter, so what it dropped is what is missing."""
    scopes, every = session.thread().scopes, manager.output_graph.guards
    if not scopes or scopes[-1].entry != "compile" or len(kept) >= len(every):
        return
    scope, installed = scopes[-1], set(map(id, kept))
    dropped = [(each.create_fn_name(), each.name) for each in every if id(each) not in installed]
    fact = pb.Enforcement(
        runner="guard_filter",
        keeps_shape_guards=all(kind != "SHAPE_ENV" for kind, _ in dropped),
        keeps_asserts=True,
        checks_constants=scope.asserts_sizes,
        checks_equalities=scope.asserts_sizes,
        unguarded=sorted(
            {
                as_text(name)
                for kind, name in dropped
                if kind in _ON_SIZES and not sources.is_model_state(name)
            }
        ),
        size_read=scope.size_read,
    )
    if fact.unguarded or not fact.keeps_shape_guards:
        session.emit(None, {"phase": "guards"}, enforcement=fact)


@observes("torch._dynamo.variables.tensor:TensorVariable.valid_size", required=False)
def _size_read(session: Session, tensor: Any) -> Observation:
    """Dynamo asks this before it hands the user's code a size as a plain number."""
    thread = session.thread()
    if not thread.scopes or thread.scopes[-1].size_read:
        return
    call = yield
    if call.result and not (tensor.source and sources.is_model_state(tensor.source.name)):
        thread.scopes[-1].size_read = dynamo_stack(session.stacks, thread)[0]


@observes("torch._inductor.compile_fx:compile_fx", required=False)
def _inductor(session: Session, *_: Any, **__: Any) -> None:
    # It calls itself again once its options are applied, so the last call has the true setting.
    for scope in session.thread().scopes[-1:]:
        scope.asserts_sizes = bool(sys.modules["torch._inductor.config"].size_asserts)


def _converted(session: Session, module: Any, fact: pb.Enforcement) -> None:
    values = (node.meta.get("val") for node in module.graph.nodes)
    modes = (getattr(value, "fake_mode", None) for value in values)
    env = next((mode.shape_env for mode in modes if mode is not None), None)
    state = session.envs.get(env) if env is not None else None
    place = {"phase": "runtime", "stack": session.stacks.users(wrapper_frame())}
    session.emit(state, place, enforcement=fact)


@observes("torch.export.exported_program:ExportedProgram.module", required=False)
def _module(session: Session, program: Any, *_: Any, **__: Any) -> Observation:
    """With no guard function, a hook checks the inputs' sizes against the graph's and their ranges."""
    caller = wrapper_frame().f_back
    # torch makes such modules for its own passes.
    if caller is None or not is_users(caller.f_code.co_filename):
        return
    del caller
    call = yield
    has_inputs = bool(program.graph_signature.user_inputs)
    if call.error is None and has_inputs and not hasattr(call.result, "_guards_fn"):
        fact = pb.Enforcement(
            runner="module",
            keeps_asserts=True,
            checks_constants=True,
            checks_equalities=True,
            checks_bounds=True,
        )
        _converted(session, program.graph_module, fact)


@observes("torch.onnx._internal.exporter._compat:export_compat", required=False)
def _onnx(session: Session, *_: Any, **__: Any) -> Observation:
    """It deletes the asserts. A file's constant dimensions are part of its type, which runtimes check."""
    call = yield
    if call.error is None:
        module, fact = (
            call.result.exported_program.graph_module,
            pb.Enforcement(runner="onnx", checks_constants=True),
        )
        nodes = [
            each for each in module.graph.nodes if each.op == "call_function" and "_assert" not in each.name
        ]
        given = tree_leaves([(each.args, each.kwargs) for each in nodes])
        fact.operators.extend(
            sorted({as_text(str(each.target)) for each in nodes if hasattr(each.target, "_schema")})
        )
        given += _onnx_integers(call.result.model.graph)
        fact.numbers.extend(sorted({each for each in given if type(each) is int and abs(each) < 2**62}))
        _converted(session, module, fact)


def _onnx_integers(graph: Any) -> list[int]:
    """Those of its small constants. The optimizer writes a size there if a value's type has it as a constant."""
    held = [each.const_value for each in graph.initializers.values()]
    held += [each.value for node in graph if node.op_type == "Constant" for each in node.attributes.values()]
    found = []
    for each in held:
        if getattr(getattr(each, "dtype", None), "name", "") == "INT64" and each.size <= _MOST_DIMENSIONS:
            found += each.numpy().reshape(-1).tolist()
        else:
            found += each if type(each) in (list, tuple) else [each]
    return found


@observes("torch._inductor.compile_fx:compile_fx_aot", required=False)
def _aoti(session: Session, model_: Any, *_: Any, config_patches: Any = None, **__: Any) -> Observation:
    """It deletes the input checks, and has its own only where the variable is set when the package runs."""
    default = sys.modules["torch._inductor.config"].scalar_asserts
    keeps_asserts = bool((config_patches or {}).get("scalar_asserts", default))
    call = yield
    if call.error is None:
        checks = not os.environ.get("AOTI_RUNTIME_CHECK_INPUTS", "0").startswith("0")
        fact = pb.Enforcement(
            runner="aoti",
            keeps_asserts=keeps_asserts,
            checks_constants=checks,
            checks_equalities=checks,
            checks_bounds=checks,
        )
        _converted(session, model_, fact)
