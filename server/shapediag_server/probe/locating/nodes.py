"""The FX nodes that torch is working on, once the user's code has been traced."""

from __future__ import annotations

import linecache
import re
import sys
import types
from typing import Any

import torch

from shapediag_server.probe.inspection.owners import GENERATED, owner
from shapediag_server.torchtext import paths

MAX_FUSED = 8
_ASSIGNED_NAME = re.compile(r"\s*(\w+)\s*[:=]")
# The variables in which torch's passes and Inductor's scheduler hold the node they are working on.
_NODE_VARIABLES = ("n", "node", "node1", "snode", "fx_node", "self", "match", "node_schedule", "nodes")


def _origins(value: Any) -> list[torch.fx.Node]:
    """The FX nodes behind a node of any of torch's graphs, the most telling first."""
    if isinstance(value, torch.fx.Node):
        return [value]
    if type(value) in (list, tuple):
        return [
            node for item in value[:MAX_FUSED] if type(item) not in (list, tuple) for node in _origins(item)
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
    if not paths.works_on_graphs(code.co_filename):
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
