"""What a guard is about, where only the variables of the torch function that asked can tell."""

from __future__ import annotations

import sys
import types
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.output.encoding import Encoder

SUBJECT_HOLDERS = ("can_fuse", "call_triton_kernel", "can_use_32bit_indexing")


def note_subject(encoder: Encoder, frame: types.FrameType, place: dict[str, Any]) -> None:
    held = frame.f_locals
    if "nrow" in held and "ncol" in held:
        place["terms"] = [
            pb.NamedValue(name=name, value=encoder.value(held[name])) for name in ("nrow", "ncol")
        ]
    elif "buffers" in held:
        blocks = (getattr(buffer, "__dict__", {}).get("_split_size") for buffer in _scheduled_buffers())
        place["terms"] = [
            pb.NamedValue(name="split_size", value=encoder.value(block))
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
