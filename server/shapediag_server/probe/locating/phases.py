"""The phase of a compile that a thread is in."""

from __future__ import annotations

from shapediag_server.probe import compat
from shapediag_server.probe.state import ThreadState


def phase_of(thread: ThreadState) -> str:
    markers = thread.markers
    if markers and not compat.BACKWARD_MARKERS.isdisjoint(markers):
        return "backward"
    for marker in reversed(markers):
        if phase := compat.PHASE_MARKERS.get(marker):
            return phase
    if not thread.scopes:
        return "runtime"
    entry = thread.scopes[-1].entry
    return "dynamo" if entry == "compile" else entry
