"""Lets one rank make calls while the others stand still."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

import torch

NEEDS_RANKS = "it communicates with other ranks"


def forbid_collectives() -> object:
    """They would wait for ever, or meet another rank's different one. This holds while the result lives."""
    distributed = torch.distributed
    if not (distributed.is_available() and distributed.is_initialized() and distributed.get_world_size() > 1):
        return None

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(NEEDS_RANKS)

    library = torch.library.Library("c10d", "IMPL")
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("c10d::"):
            # This key comes before every device's, and has no kernel to be replaced.
            library.impl(name.removeprefix("c10d::"), refuse, "BackendSelect")
    return library


def stop_synchronizing(modules: Iterable[Any]) -> None:
    """DistributedDataParallel then runs its module as under no_sync(), with the buffers that it has."""
    for module in modules:
        if isinstance(module, torch.nn.parallel.DistributedDataParallel):
            module.require_backward_grad_sync = module.require_forward_param_sync = False
            module.reducer = _IdleReducer()


class _IdleReducer:
    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: False
