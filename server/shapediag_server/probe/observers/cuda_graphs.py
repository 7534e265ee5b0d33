"""The CUDA graphs that Inductor makes while a compiled graph runs: one for each tuple of ints."""

from __future__ import annotations

import sys
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import observes
from shapediag_server.probe.session import Session


@observes("torch._inductor.cudagraph_trees:cudagraphify")
def _new_key(
    session: Session,
    model: Any,
    inputs: Any,
    *_: Any,
    is_backward: bool = False,
    compile_id: Any = None,
    **__: Any,
) -> None:
    if str(compile_id) not in session.labelled:
        return
    row, pieces = session.labelled[str(compile_id)]
    if id(model) not in pieces:
        pieces.append(id(model))
    config = sys.modules["torch._inductor.config"].triton
    fact = pb.CudaGraph(
        piece=pieces.index(id(model)),
        backward=is_backward,
        key=[each for each in inputs if type(each) is int],
        warn_limit=min(config.cudagraph_dynamic_shape_warn_limit or 0, 2**31),
        listed=config.cudagraph_capture_sizes is not None,
    )
    session.emit(None, {"phase": "runtime"}, compile=row, cuda_graph=fact)
