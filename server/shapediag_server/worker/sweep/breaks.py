"""Graph breaks as PyTorch's benchmarks count them, for comparing with their files of expected results."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch._dynamo.utils import counters

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.worker import models
from shapediag_server.worker.inputs import Call


def count_breaks(call: Call, options: pb.ModelOptions) -> int | None:
    """They compile a function that calls the model, and add up Dynamo's counters.

    So a break counts once more for each caller that it is met from, that function included.
    """

    def forward_pass(model: Any, args: Any, kwargs: Any) -> Any:
        return model(*args, **kwargs)

    torch.compiler.reset()
    counters["graph_break"].clear()
    call = models.copied(call)
    models.mark_dynamic(call, options.dynamic)
    with contextlib.suppress(Exception):
        torch.compile(forward_pass, backend="eager")(call.model, call.args, call.kwargs)
        return int(sum(counters["graph_break"].values()))
    return None
