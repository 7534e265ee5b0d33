"""Explain PyTorch shape errors, specializations and recompiles.

The names in `__all__` are the public interface. Each loads on first use, so that importing this
package costs next to nothing.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapediag._api.client import (
        Client,
        assert_agrees,
        assert_covers,
        check,
        cover,
        explain,
        export,
        fix,
        repro,
        trace,
        triage,
        verify,
    )
    from shapediag._api.job import Job
    from shapediag._api.recording import Recording, record
    from shapediag._api.result import Result, import_log, load
    from shapediag._buckets.buckets import buckets
    from shapediag_proto.errors import Error

__all__ = [
    "Client",
    "Error",
    "Job",
    "Recording",
    "Result",
    "assert_agrees",
    "assert_covers",
    "buckets",
    "check",
    "cover",
    "explain",
    "export",
    "fix",
    "import_log",
    "load",
    "record",
    "repro",
    "trace",
    "triage",
    "verify",
]

_MODULES = {
    "Client": "shapediag._api.client",
    "Error": "shapediag_proto.errors",
    "Job": "shapediag._api.job",
    "Recording": "shapediag._api.recording",
    "Result": "shapediag._api.result",
    "assert_agrees": "shapediag._api.client",
    "assert_covers": "shapediag._api.client",
    "buckets": "shapediag._buckets.buckets",
    "check": "shapediag._api.client",
    "cover": "shapediag._api.client",
    "explain": "shapediag._api.client",
    "export": "shapediag._api.client",
    "fix": "shapediag._api.client",
    "import_log": "shapediag._api.result",
    "load": "shapediag._api.result",
    "record": "shapediag._api.recording",
    "repro": "shapediag._api.client",
    "trace": "shapediag._api.client",
    "triage": "shapediag._api.client",
    "verify": "shapediag._api.client",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'shapediag' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext shapediag`."""
    from shapediag._integrations.notebook import register

    register(shell)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
