"""Which of some files are opened, by any process and by native code too."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable

_IN_OPEN, _IN_ONESHOT = 0x20, 1 << 31
_EVENT = struct.Struct("iIII")


class OpenedFiles:
    def __init__(self, paths: Iterable[str]) -> None:
        libc = ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        mask = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
        self._paths = {libc.inotify_add_watch(self._events, os.fsencode(path), mask): path for path in paths}

    def take(self) -> list[str]:
        """Those that were opened since the last time."""
        with contextlib.suppress(OSError):
            events = _EVENT.iter_unpack(os.read(self._events, 1 << 20))
            return [self._paths[watch] for watch, mask, _, _ in events if mask & _IN_OPEN]
        return []
