"""What an experiment's program prints."""

from __future__ import annotations

import os
import select
import threading
from typing import IO

_MOST_BYTES = 16 << 20


class Printed:
    """Reads a pipe to its end, and keeps the start and the end of what comes."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._start, self.tail = bytearray(), b""
        os.set_blocking(pipe.fileno(), False)
        threading.Thread(target=self._drain, daemon=True).start()

    @property
    def content(self) -> bytes:
        """With all that has been written by now."""
        while self._read():
            pass
        return bytes(self._start) + (b"\n" + self.tail) * self.is_cut

    @property
    def is_cut(self) -> bool:
        return len(self._start) >= _MOST_BYTES

    def _drain(self) -> None:
        (waiting := select.poll()).register(self._pipe, select.POLLIN)
        while not self._pipe.closed:
            waiting.poll()
            self._read()

    def _read(self) -> bool:
        with self._lock:
            try:
                data = b"" if self._pipe.closed else os.read(self._pipe.fileno(), 1 << 16)
            except BlockingIOError:
                return False
            if not data:
                self._pipe.close()
            self._start += data[: max(_MOST_BYTES - len(self._start), 0)]
            self.tail = (self.tail + data)[-2000:]
            return bool(data)
