"""The modes of autograd, autocast and the default device that a call is made in."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Modes:
    gradients: bool
    inference: bool
    autocasts: tuple[tuple[str, torch.dtype], ...]
    device: torch.device | None

    @classmethod
    def now(cls) -> Modes:
        casting = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
        return cls(
            torch.is_grad_enabled(),
            torch.is_inference_mode_enabled(),
            tuple((each, torch.get_autocast_dtype(each)) for each in casting),
            _default_device(),
        )

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.inference_mode(self.inference))
            stack.enter_context(torch.set_grad_enabled(self.gradients))
            for device, dtype in self.autocasts:
                stack.enter_context(torch.autocast(device, dtype))
            if self.device is not None and self.device != _default_device():
                stack.enter_context(self.device)
            yield


def _default_device() -> torch.device | None:
    # torch.get_default_device() may make a tensor, and so start CUDA.
    return getattr(sys.modules.get("torch.utils._device"), "CURRENT_DEVICE", None)
