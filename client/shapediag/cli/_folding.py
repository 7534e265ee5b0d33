"""Holds back what torch prints about a failure, until it is known whether the report explains that failure."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable

from shapediag._api.result import Result, explains_failure
from shapediag.render.terminal import counted, short_path
from shapediag_proto.errors import Error, printable
from shapediag_proto.v1 import report_pb2
from shapediag_proto.v1 import service_pb2 as pb

# How long a log waits for a traceback to follow it, and a traceback for the program to end.
_LOG_SECONDS, _TRACEBACK_SECONDS = 5, 30
_MOST_BYTES = 16 << 20


class Folder:
    def __init__(self, show: Callable[[pb.JobEvent], None], report: Callable[[], report_pb2.Report]) -> None:
        """`report` is of the job so far."""
        self._show, self._report = show, report
        self._held = bytearray()
        self._since = 0.0
        self._has_traceback = self._is_explained = False

    def __call__(self, event: pb.JobEvent) -> None:
        if event.part != pb.JobEvent.OWN:
            if not self._held or event.part == pb.JobEvent.TRACEBACK:
                self._since = time.monotonic()
            self._held += event.stderr
            self._has_traceback |= event.part == pb.JobEvent.TRACEBACK
            if len(self._held) > _MOST_BYTES:
                self.release()
            return
        if self._held and not self._is_explained and self._has_waited_enough(event):
            self.release()
        self._show(event)

    def __enter__(self) -> Folder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        if self._held:
            self._show(pb.JobEvent(stderr=bytes(self._held)))
        self._held, self._has_traceback = bytearray(), False

    def fold(self, result: Result) -> None:
        """If the result explains what is held, move that to a file beside the trace."""
        if not (self._has_traceback and explains_failure(result.report)):
            return
        place = result.path.with_name(f"{result.path.name}.log")
        with contextlib.suppress(OSError):
            place.write_bytes(self._held)
            lines, self._held = counted(self._held.count(b"\n"), "line"), bytearray()
            where = printable(short_path(str(place)))
            line = f"shapediag: torch's traceback and log ({lines}) are in {where}; --verbose shows them\n"
            self._show(pb.JobEvent(stderr=line.encode(sys.stderr.encoding, "replace")))

    @property
    def _has_ranks(self) -> bool:
        return b"ChildFailedError" in self._held

    def _has_waited_enough(self, event: pb.JobEvent) -> bool:
        waited = time.monotonic() - self._since
        if not self._has_traceback:
            # The program went on.
            return bool(event.stdout or event.stderr) or waited > _LOG_SECONDS
        if not event.HasField("progress"):
            return False
        return self._is_unexplained() or (waited > _TRACEBACK_SECONDS and not self._is_explained)

    def _is_unexplained(self) -> bool:
        """The program has ended, but its last call is being made again. An error need not wait for that."""
        with contextlib.suppress(Error):
            # A launcher's error says nothing until the traces of its ranks have been added.
            if (report := self._report()).outcome == "error" and not self._has_ranks:
                self._is_explained = explains_failure(report)
                return not self._is_explained
        return False
