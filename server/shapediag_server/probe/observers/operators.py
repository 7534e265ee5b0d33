"""The graph traced from the user's code: which operator made each tensor and size, and from what."""

from __future__ import annotations

import itertools
from threading import get_ident
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Node

from shapediag_server.probe.hooks.registry import Observation, follows, observes
from shapediag_server.probe.inspection.custom_operators import kernels_of, return_site
from shapediag_server.probe.inspection.frames import outward, wrapper_frame
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.locating.dynamo import Position, dynamo_state, position_of, stack_at
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import Scope, ThreadState

_MAX_LEAVES = 64
_CONTAINERS = (tuple, list, dict, slice)
_OPERATORS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)
_SINGLE = (FakeTensor, torch.SymInt)
_MODULE_NAMES = {"_operator": "operator", "torch._C._nn": "torch.nn.functional", "builtins": ""}
# A node, with what may have changed or gone by the time that its row is written: its scope, environment and
# container, the node, its target and arguments, and the fields of a placeholder.
_Made = tuple[Scope, int, str, Node, Any, Any, Any, dict[str, Any] | None]


def _leaves(value: Any, depth: int = 0) -> list[Any]:
    if depth > 4 or not isinstance(value, _CONTAINERS):
        return [value]
    if isinstance(value, slice):
        return [value.start, value.stop, value.step]
    leaves = []
    for item in value.values() if isinstance(value, dict) else value[:_MAX_LEAVES]:
        if type(item) is Node or not isinstance(item, _CONTAINERS):
            leaves.append(item)
        elif item:
            leaves += _leaves(item, depth + 1)
    return leaves


def _name(node: Node) -> str:
    target = node.target
    if node.op == "placeholder":
        return "input"
    if node.op == "call_method":
        return f"Tensor.{target}"
    if node.op != "call_function":
        return "constant" if node.op == "get_attr" else node.op
    if isinstance(target, _OPERATORS):
        return str(target)
    module = getattr(target, "__module__", None) or "torch"
    return f"{_MODULE_NAMES.get(module, module)}.{getattr(target, '__name__', type(target).__name__)}".lstrip(
        "."
    )


def _custom_operator(session: Session, target: Any) -> dict[str, Any]:
    if (kernels := kernels_of(target)) is None:
        return {}
    return {
        "schema": kernels.schema,
        "fake_kernel": session.stacks.push(return_site(kernels.fake)),
        "real_kernel": session.stacks.push(return_site(kernels.real)),
    }


def _running_stack(session: Session, scope: Scope) -> int | None:
    """The user's frames under export or make_fx; None while torch is tracing a graph over again."""
    sites = []
    for frame in outward(wrapper_frame()):
        if frame is scope.frame:
            break
        if is_users(frame.f_code.co_filename):
            sites.append(site_of(frame))
        elif frame.f_code.co_name == "run_node":
            return None
    return session.stacks.push(reversed(sites))


def finish_operators(session: Session, scope: Scope) -> None:
    """Record the results that have come in since the operators were recorded."""
    session.operator_ids.catch_up()
    waiting = []
    for node, operator, stack in scope.unfinished:
        meta = node.meta
        result = meta.get("example_value", meta.get("val"))
        if text := meta.get("stack_trace"):
            session.stacks.remember_formatted(text, stack)
        if result is None:
            waiting.append((node, operator, stack))
            continue
        # Strides explain only a disagreement between kernels, which is checked for custom operators and make_fx.
        whole = scope.entry == "make_fx" or operator in scope.custom_operators
        encode = session.encoder.value if whole else session.encoder.outline
        values = list(map(encode, _leaves(result))) if type(result) not in _SINGLE else (encode(result),)
        session.log.add("results", operator=operator, values=values)
    # Some nodes never get a result. The few newest may be waiting for the nodes inside them.
    scope.unfinished = waiting[-4:]


@follows("torch._dynamo.output_graph:SubgraphTracer.create_node")
def _read_by_dynamo(session: Session, args: tuple[Any, ...], node: Node | None) -> None:
    thread = session.threads.get(get_ident())
    if node is None or thread is None:
        return
    scope, op, target, kwargs = thread.scopes[-1], node.op, node.target, node._kwargs
    if scope.tracer is not args[0]:
        scope.tracer, (scope.tracing, scope.translator) = args[0], dynamo_state(thread)
    scope.running, scope.about_running = node, {}
    made = _made(session, scope, args[0], node)
    session.operator_ids.put_off(
        _record_read, (session, thread, made, position_of(scope.tracing, scope.translator))
    )
    # It cannot wait if it ends its graph, or is about to change in place a result whose sizes are yet to be written.
    name = target if type(target) is str else getattr(target, "__name__", "_")
    if op != "placeholder" and (
        op not in ("call_function", "call_method") or name.partition(".")[0].endswith("_") or "out" in kwargs
    ):
        finish_operators(session, scope)


def _record_read(session: Session, thread: ThreadState, made: _Made, position: Position) -> None:
    _record(session, made, stack_at(session.stacks, thread, position))
    if session.operator_ids.is_at_last:
        finish_operators(session, made[0])


@observes("torch.fx.experimental.proxy_tensor:PythonKeyTracer.create_node", only_running=True)
def _run_directly(session: Session, tracer: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    for scope in session.thread().scopes[-1:]:
        if call.error is None and scope.entry != "compile" and not scope.strict_export:
            stack = _running_stack(session, scope)
            if stack is not None:
                finish_operators(session, scope)
                _record(session, _made(session, scope, tracer, call.result), stack)


def _made(session: Session, scope: Scope, tracer: Any, node: Node) -> _Made:
    fields = (
        _input(session, node, bool(getattr(tracer, "parent", None))) if node.op == "placeholder" else None
    )
    container = _container(tracer) if getattr(tracer, "parent", None) else ""
    return scope, scope.environment, container, node, node.target, node._args, node._kwargs, fields


def _record(session: Session, made: _Made, stack: int) -> None:
    scope, environment, container, node, target, args, kwargs, fields = made
    if node.op == "output":
        return
    operands = []
    for leaf in _leaves(args, 1) + _leaves(kwargs, 1) if kwargs else _leaves(args, 1):
        if type(leaf) is int:
            operands.append({"constant": session.encoder.expr(leaf)})
        elif isinstance(leaf, Node):
            operands.append({"operator": session.operator_ids.of(leaf)})
    if fields is None:
        fields = _custom_operator(session, target) if isinstance(target, _OPERATORS) else {}
    operator = session.operator_ids[node] = session.log.add(
        "operators",
        compile=scope.id,
        environment=environment,
        name=as_text(_name(node)),
        stack=stack,
        operands=operands + fields.pop("operands", []),
        container=container,
        **fields,
    )
    if "schema" in fields:
        scope.custom_operators.add(operator)
    scope.unfinished.append((node, operator, stack))


def _container(tracer: Any) -> str:
    target = getattr(tracer, "source_target", None)
    return (
        ""
        if target is None
        else as_text(target if isinstance(target, str) else getattr(target, "__name__", "?"))
    )


def _input(session: Session, node: Node, in_subgraph: bool) -> dict[str, Any]:
    """An input's source or, in a subgraph, the outer operator that it stands for.

    Dynamo ties either to the node only after making it, but the frames that make it hold them.
    """
    fields: dict[str, Any] = {"source": as_text(str(node.target))}
    for frame in itertools.islice(outward(wrapper_frame()), 11):
        name = frame.f_code.co_name
        if name == "create_graph_input" and (source := frame.f_locals.get("source")) is not None:
            fields["source"] = as_text(source.name)
            if not in_subgraph:
                break
        elif name == "lift_tracked_freevar_to_input":
            outer = session.operator_ids.of(frame.f_locals["proxy"].node)
            fields["operands"] = [{"operator": outer}]
            break
    return fields
