"""Keeps a rerun from leaving anything behind: output, files, or a process that never ends."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import io
import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from shapediag_server.worker.experiment.shadow import Shadow

_GRACE_SECONDS = 10


class TooLong(BaseException):
    """No handler of the program's is meant to catch it."""


@contextlib.contextmanager
def writes_discarded(scratch: Path, but: Path) -> Iterator[None]:
    """Both to the files that the program has left open, and to those that the call opens."""
    files = [
        each for each in gc.get_objects() if issubclass(type(each), (io.TextIOWrapper, io.BufferedWriter))
    ]
    descriptors = {1, 2, *_flushed(files)}
    kept = {each: os.dup(each) for each in descriptors if _is_open(each)}
    shadow = Shadow(scratch, but)
    with open(os.devnull, "wb") as nowhere:
        for each in kept:
            os.dup2(nowhere.fileno(), each)
    shadow.install()
    try:
        yield
    finally:
        shadow.lift()
        _flushed(files)
        for each, real in kept.items():
            os.dup2(real, each)
            os.close(real)


def _flushed(files: list[Any]) -> list[int]:
    descriptors = []
    for each in files:
        with contextlib.suppress(OSError, ValueError):
            if each.writable():
                each.flush()
                descriptors.append(each.fileno())
    return descriptors


def _is_open(descriptor: int) -> bool:
    with contextlib.suppress(OSError):
        return bool(os.fstat(descriptor))
    return False


@contextlib.contextmanager
def at_most(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> NoReturn:
        raise TooLong

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    # Native code that is stuck never sees the signal. This exits with 1, as the program was about to.
    faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, file=2, exit=True)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
