"""Explain PyTorch shape errors, specializations and recompiles.

The names in `__all__` are the public interface. Each loads on first use, so that importing this
package costs next to nothing.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapediag._buckets import buckets
    from shapediag._client import (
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
    from shapediag._job import Job
    from shapediag._recording import Recording, record
    from shapediag._result import Result, import_log, load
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
    "Client": "shapediag._client",
    "Error": "shapediag_proto.errors",
    "Job": "shapediag._job",
    "Recording": "shapediag._recording",
    "Result": "shapediag._result",
    "assert_agrees": "shapediag._client",
    "assert_covers": "shapediag._client",
    "buckets": "shapediag._buckets",
    "check": "shapediag._client",
    "cover": "shapediag._client",
    "explain": "shapediag._client",
    "export": "shapediag._client",
    "fix": "shapediag._client",
    "import_log": "shapediag._result",
    "load": "shapediag._result",
    "record": "shapediag._recording",
    "repro": "shapediag._client",
    "trace": "shapediag._client",
    "triage": "shapediag._client",
    "verify": "shapediag._client",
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
    from shapediag._notebook import register

    register(shell)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
