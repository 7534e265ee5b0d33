"""Where an event happens: the phase, the user's stack, and the torch code that asked."""

from __future__ import annotations

import linecache
import os
import re
import sys
import types
from typing import TYPE_CHECKING, Any

import torch
import torch.fx.traceback

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import callees, compat
from shapediag_server.probe.stacks import (
    GENERATED,
    LIBRARY,
    TORCH,
    USER,
    Site,
    columns,
    instruction_at,
    outward,
    owner,
    site_of,
    summarised,
)

if TYPE_CHECKING:
    from shapediag_server.probe.session import Session, ThreadState

_MAX_TORCH_FRAMES = 10
_MAX_FUSED = 8
_ASSIGNED_NAME = re.compile(r"\s*(\w+)\s*[:=]")
_PLUMBING = frozenset(
    {
        "_evaluate_expr", "_inner_evaluate_expr", "evaluate_expr", "evaluate_sym_node", "evaluate",
        "wrapper", "inner", "_fn", "wrapped", "<lambda>", "<genexpr>", "<listcomp>", "dispatch",
        "_cached_dispatch_impl", "_dispatch_impl", "__torch_dispatch__", "__torch_function__",
        "wrap_fake_exception", "_maybe_guard_rel", "_refine_ranges",
    }
)  # fmt: skip
# The variables in which torch's passes and Inductor's scheduler hold the node they are working on.
_NODE_VARIABLES = ("n", "node", "node1", "snode", "fx_node", "self", "match", "node_schedule", "nodes")
_AFTER_TRACING = (os.sep + "_inductor" + os.sep, os.sep + "_functorch" + os.sep, os.sep + "fx" + os.sep)


def phase_of(thread: ThreadState) -> str:
    markers = thread.markers
    if markers and not compat.BACKWARD_MARKERS.isdisjoint(markers):
        return "backward"
    for marker in reversed(markers):
        if phase := compat.PHASE_MARKERS.get(marker):
            return phase
    if not thread.scopes:
        return "runtime"
    entry = thread.scopes[-1].entry
    return "dynamo" if entry == "compile" else entry


def dynamo_stack(session: Session, thread: ThreadState) -> tuple[int, str]:
    """The stack that Dynamo is reading, and the instruction that it is at."""
    tracing, root = thread.dynamo_state()
    if tracing is None:
        return 0, ""
    known, callers = thread.traced, 0
    for depth, frame in enumerate(tracing.frame_summary_stack):
        if depth >= len(known) or known[depth][0] is not frame:
            known[depth:] = [(frame, session.stacks.push([summarised(frame)], callers))]
        callers = known[depth][1]
    if tracing.loc_in_frame is None:
        return callers, ""
    path, line, function = tracing.loc_in_frame
    output = getattr(root, "output", None)
    instruction = output.current_tx.current_instruction if output is not None else None
    span = getattr(instruction, "positions", None)
    site = Site(path, line or 0, function)
    if span is not None and span.lineno and output.current_tx.f_code.co_filename == path:  # type: ignore[union-attr]
        site = Site(path, span.lineno, function, *columns(*span))
    return session.stacks.push([site], callers), getattr(instruction, "opname", "")


def current_translator() -> Any:
    return getattr(torch._dynamo.symbolic_convert.tls, "current_tx", None)


def _origins(value: Any) -> list[torch.fx.Node]:
    """The FX nodes behind a node of any of torch's graphs, the most telling first."""
    if isinstance(value, torch.fx.Node):
        return [value]
    if type(value) in (list, tuple):
        return [
            node for item in value[:_MAX_FUSED] if type(item) not in (list, tuple) for node in _origins(item)
        ]
    if not type(value).__module__.startswith("torch._inductor"):
        return []
    held = getattr(value, "__dict__", {})
    if "snodes" in held:
        members = sorted(held["snodes"], key=lambda member: not _is_reduction(member))
        return _origins(members)
    if "origins" in held:
        inner = getattr(held.get("data"), "__dict__", {})
        main = held.get("origin_node") or inner.get("origin_node")
        return [*([main] if main else []), *reversed(list(held["origins"]))]
    if type(value).__name__ == "Match":
        return list(reversed(held.get("nodes", ())))
    return _origins(held.get("node")) if type(value).__name__.endswith("SchedulerNode") else []


def _is_reduction(member: Any) -> bool:
    return type(getattr(getattr(member, "node", None), "data", None)).__name__.endswith("Reduction")


def node_on_line(module: Any, line: str) -> torch.fx.Node | None:
    """The node that a line of a GraphModule's generated code computes."""
    assigned = _ASSIGNED_NAME.match(line)
    if not assigned or not isinstance(module, torch.fx.GraphModule):
        return None
    return next((node for node in module.graph.nodes if node.name == assigned[1]), None)


def nodes_in(frame: types.FrameType, *, innermost: bool = False) -> list[torch.fx.Node]:
    """The nodes that a frame of torch's is working on.

    Except in the innermost frames only arguments count: a local may be left over from a finished loop.
    """
    code = frame.f_code
    if owner(code.co_filename) == GENERATED:
        node = node_on_line(frame.f_locals.get("self"), linecache.getline(code.co_filename, frame.f_lineno))
        return [node] if node is not None and node.meta.get("stack_trace") else []
    if not any(folder in code.co_filename for folder in _AFTER_TRACING):
        return []
    candidates = code.co_varnames if innermost else code.co_varnames[: code.co_argcount]
    names = [name for name in _NODE_VARIABLES if name in candidates]
    variables = frame.f_locals if names else {}
    for name in names:
        if nodes := [node for node in _origins(variables.get(name)) if node.meta.get("stack_trace")]:
            return nodes
    return []


def inductor_nodes() -> list[torch.fx.Node]:
    virtualized = sys.modules.get("torch._inductor.virtualized")
    graph = virtualized.V.graph if virtualized else None
    scheduler = getattr(graph, "scheduler", None)
    current = getattr(scheduler, "current_node", None) if scheduler else getattr(graph, "current_node", None)
    return [node for node in _origins(current) if node.meta.get("stack_trace")]


def describe_nodes(session: Session, nodes: list[torch.fx.Node]) -> dict[str, Any]:
    stacks = list(dict.fromkeys(session.stacks.formatted(node.meta["stack_trace"]) for node in nodes))
    return {
        "stack": stacks[0],
        "fused_stacks": stacks[1:_MAX_FUSED],
        "operator": session.operator_ids.get(nodes[0], 0),
    }


def _retraced_stack(session: Session) -> int:
    text = torch.fx.traceback.current_meta.get("stack_trace")
    return session.stacks.formatted(text) if text else 0


def quick(session: Session, thread: ThreadState, frame: types.FrameType) -> dict[str, Any]:
    """The phase and the user's stack, without walking Python's stack where torch knows the line."""
    phase, stack = phase_of(thread), 0
    if phase == "dynamo":
        node = torch._dynamo.utils.get_current_node()
        operator = session.operator_ids.get(node, 0) if node is not None else 0
        return {"phase": phase, "stack": dynamo_stack(session, thread)[0], "operator": operator}
    if phase == "aot_autograd":
        stack = _retraced_stack(session)
    elif phase.startswith("inductor") or phase == "backward":
        nodes = inductor_nodes()
        stack = session.stacks.formatted(nodes[0].meta["stack_trace"]) if nodes else 0
    elif phase != "guards":
        stack = detailed(session, thread, frame).get("stack", 0)
    return {"phase": phase, "stack": stack}


def detailed(
    session: Session, thread: ThreadState, frame: types.FrameType, *, with_callee: bool = False
) -> dict[str, Any]:
    """Every field of an Event that says where it happened. `frame` may belong to another thread."""
    phase = phase_of(thread)
    place: dict[str, Any] = {"phase": phase}
    boundary = thread.scopes[-1].frame if thread.scopes else None
    asked: list[Site] = []
    live: list[types.FrameType] = []
    nodes: list[torch.fx.Node] = []
    for each in outward(frame):
        code = each.f_code
        # Dynamo reads the user's frames and does not run them, so none lies beyond its interpreter.
        if each is boundary or (code.co_name == "step" and code.co_filename.endswith("symbolic_convert.py")):
            break
        kind = owner(code.co_filename)
        if kind in (USER, LIBRARY):
            live.append(each)
        elif kind == GENERATED and phase in ("export", "make_fx") and (nodes := nodes_in(each)):
            # A branch of torch.cond is traced by running the graph that Dynamo made of it.
            break
        elif kind == TORCH:
            if code.co_name == "__torch_dispatch__" and "func" in code.co_varnames:
                place["torch_operator"] = str(each.f_locals.get("func", ""))
            if not live and code.co_name in ("can_fuse", "call_triton_kernel", "can_use_32bit_indexing"):
                _note_subject(session, each, place)
            if not live and len(asked) < _MAX_TORCH_FRAMES and code.co_name not in _PLUMBING:
                asked.append(Site(code.co_filename, each.f_lineno or 0, code.co_name))
            # Frames further out than the pass that holds a node, such as a backend that calls
            # Inductor, only started the work.
            innermost = len(asked) <= 3 and "_inductor" in code.co_filename
            if phase not in ("dynamo", "guards") and (nodes := nodes_in(each, innermost=innermost)):
                break
    place["torch_stack"] = session.stacks.push(reversed(asked))

    if phase == "dynamo":
        place["stack"], place["instruction"] = dynamo_stack(session, thread)
        if (node := torch._dynamo.utils.get_current_node()) is not None:
            place["operator"] = session.operator_ids.get(node, 0)
    elif nodes:
        place.update(describe_nodes(session, nodes))
        if nodes[0].op == "call_function" and isinstance(nodes[0].target, torch._ops.OpOverload):
            place.setdefault("torch_operator", str(nodes[0].target))
    elif phase == "aot_autograd" and (stack := _retraced_stack(session)):
        place["stack"], live = stack, _inside_autograd(live)
    elif thread.scopes and thread.scopes[-1].entry != "compile":
        place["operator"] = session.running_operator(thread)
    if phase == "aot_autograd" and (formula := torch._C._current_autograd_node()) is not None:
        place["torch_operator"] = formula.name()

    if live:
        place["stack"] = session.stacks.push(map(site_of, reversed(live)), place.get("stack", 0))
        place["stack_is_live"] = True
        place["instruction"] = instruction_at(live[0].f_code, live[0].f_lasti)
    if with_callee:
        if live:
            place["callee"] = callees.running(live)
        elif phase == "dynamo":
            place["callee"] = callees.read_by_dynamo(frame)
        else:
            place["callee"] = callees.traced_earlier(
                site for _, site in session.stacks.sites(place.get("stack", 0))
            )
    return place


def _note_subject(session: Session, frame: types.FrameType, place: dict[str, Any]) -> None:
    """What a guard is about, where only the variables of the torch function that asked can tell."""
    held = frame.f_locals
    if "nrow" in held and "ncol" in held:
        place["terms"] = [
            pb.NamedValue(name=name, value=session.encoder.value(held[name])) for name in ("nrow", "ncol")
        ]
    elif "buffers" in held:
        blocks = (getattr(buffer, "__dict__", {}).get("_split_size") for buffer in _scheduled_buffers())
        place["terms"] = [
            pb.NamedValue(name="split_size", value=session.encoder.value(block))
            for block in blocks
            if block is not None
        ][:1]
    elif "constexprs" in held and "arg_name" in held:
        place["triton_kernel"] = triton_name(held["variable"].kernel)
        place["triton_parameter"] = held["arg_name"]


def _scheduled_buffers() -> list[Any]:
    scheduler = getattr(sys.modules["torch._inductor.virtualized"].V.graph, "scheduler", None)
    current = getattr(scheduler, "current_node", None)
    return [member.node for member in current.get_nodes()] if current is not None else []


def triton_name(kernel: Any) -> str:
    """The function's name, behind any autotuner or heuristics."""
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    return str(kernel.__name__)


def _inside_autograd(live: list[types.FrameType]) -> list[types.FrameType]:
    """The frames that AOTAutograd called, such as a custom backward, and not those that called it."""
    return [
        frame for frame in live if any("_aot_autograd" in each.f_code.co_filename for each in outward(frame))
    ]
