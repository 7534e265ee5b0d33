"""The GPU that a program compiles for."""

from __future__ import annotations

import sys

import torch

from shapediag_proto.v1 import trace_pb2 as pb


def describe_gpu(device: torch.device) -> pb.Header:
    """Empty until the program has initialised CUDA: asking earlier would do that on its behalf."""
    header = pb.Header()
    if torch.cuda.is_initialized() and (device.index or 0) < torch.cuda.device_count():
        header.device = torch.cuda.get_device_name(device)
        header.versions["cuda"] = str(torch.version.cuda)
        if triton := sys.modules.get("triton"):
            header.versions["triton"] = str(triton.__version__)
    return header
