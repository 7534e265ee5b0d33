"""Which of the settings that help may name are already in force."""

from __future__ import annotations

import sys
from typing import Any

import torch

from shapediag_server.torchtext import settings


def _value(name: str) -> Any:
    """... if torch has no such setting, or has not loaded its module, so that nothing can have set it."""
    module, word, rest = name.partition("config.")
    found: Any = sys.modules.get(module + word.rstrip("."))
    for part in rest.split("."):
        found = getattr(found, part, ...)
    return found


def unusual_settings() -> dict[str, str]:
    values = {name: _value(name) for name in settings.USUAL}
    plain = (bool, int, str, tuple, list)
    found = {name: repr(value) for name, value in values.items() if type(value) in plain}
    found = {name: value for name, value in found.items() if value != settings.USUAL[name]}
    for operator, manager in settings.WHILE_LOOPS.items() if settings.PATCHES in sys.modules else ():
        kernels = getattr(torch.ops.aten, operator).input.py_kernels.values()
        if any(getattr(kernel, "__module__", "") == settings.PATCHES for kernel in kernels):
            found[manager] = "True"
    return found
