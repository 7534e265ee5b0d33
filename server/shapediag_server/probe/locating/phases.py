"""The phase of a compile that a thread is in."""

from __future__ import annotations

import functools

from shapediag_server.probe import compat
from shapediag_server.probe.state import ThreadState


@functools.lru_cache(maxsize=1024)
def _marked(*markers: str) -> str | None:
    if not compat.BACKWARD_MARKERS.isdisjoint(markers):
        return "backward"
    return next(filter(None, map(compat.PHASE_MARKERS.get, reversed(markers))), None)


def phase_of(thread: ThreadState) -> str:
    if phase := _marked(*thread.markers):
        return phase
    if not thread.scopes:
        return "runtime"
    entry = thread.scopes[-1].entry
    return "dynamo" if entry == "compile" else entry
