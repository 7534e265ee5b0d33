"""The errors that are the device's or the machine's, and say nothing of one call alone."""

from __future__ import annotations

from typing import Any

import torch

from shapediag_server.probe.inspection.exceptions import chain_of
from shapediag_server.torchtext import errors
from shapediag_server.torchtext.messages.classify import classify


def ends_cuda(error: BaseException) -> bool:
    return any(errors.ends_cuda(str(link)) for link in chain_of(error))


def is_out_of_memory(error: BaseException) -> bool:
    matches = (classify(f"{type(link).__name__}: {link}"[:4000]) for link in chain_of(error))
    return any(match and match.family == "out_of_memory" for match in matches)


def synchronize() -> None:
    """Raise now what a kernel has run into, and not in whichever call comes next."""
    if torch.cuda.is_initialized():
        for device in range(torch.cuda.device_count()):
            # Waiting for a device that is not in use would take memory on it.
            if torch.cuda.memory_reserved(device):
                torch.cuda.synchronize(device)


def is_readable(tensor: Any) -> bool:
    """CUDA graphs free the outputs and gradients of one step as the next begins."""
    try:
        tensor.untyped_storage().data_ptr()
    except RuntimeError as error:
        return "CUDAGraphs" not in str(error)
    return True
