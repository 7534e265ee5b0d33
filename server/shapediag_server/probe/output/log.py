"""Numbers rows and writes them. Facts go out at once; bulk rows wait for the next fact."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from shapediag_proto.tracefile import TraceWriter
from shapediag_proto.v1 import trace_pb2 as pb

_MAX_WAITING_ROWS = 2000
_MAX_GAPS = 50


class Log:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._writer: TraceWriter | None = TraceWriter(path)
        # Why the file could not be written to its end.
        self.failure = ""
        self._counts = dict.fromkeys(pb.Record.DESCRIPTOR.fields_by_name, 0)
        self._gaps: set[str] = set()
        self._waiting = 0
        self._pending = pb.Record()
        self._put_off: list[tuple[Callable[..., dict[str, Any]], tuple[Any, ...]]] = []

    def add(self, table: str, /, **fields: Any) -> int:
        """Append a row to one of Record's lists, and give its id."""
        if self._put_off and table == "events":
            self._catch_up()
        rows = getattr(self._pending, table)
        before = len(rows)
        try:
            rows.add(**fields)
        except BaseException:
            # A half-made row would shift every later id.
            del rows[before:]
            raise
        self._counts[table] += 1
        self._waiting += 1
        if self._waiting >= _MAX_WAITING_ROWS:
            self.flush()
        return self._counts[table]

    def add_event_later(self, fields: Callable[..., dict[str, Any]], arguments: tuple[Any, ...]) -> int:
        """Give an event's id now, and work out its fields with those of the next few, which costs less."""
        self._put_off.append((fields, arguments))
        self._counts["events"] += 1
        if len(self._put_off) >= _MAX_WAITING_ROWS:
            self.flush()
        return self._counts["events"]

    def _catch_up(self) -> None:
        put_off, self._put_off = self._put_off, []
        for fields, arguments in put_off:
            try:
                event = fields(*arguments)
                self._pending.events.add(**event)
            except Exception as error:
                # Its id is taken.
                self._pending.events.add()
                self.gap(f"the recorder failed at an event: {type(error).__name__}: {error}")
            self._waiting += 1

    def gap(self, description: str) -> None:
        if description not in self._gaps and len(self._gaps) < _MAX_GAPS:
            self._gaps.add(description)
            self.add("gaps", description=as_text(description))
            self.flush()

    def write(self, record: pb.Record) -> None:
        self._pending.MergeFrom(record)
        self._waiting += 1
        self.flush()

    def flush(self) -> None:
        self._catch_up()
        if not self._waiting:
            return
        record, self._pending, self._waiting = self._pending, pb.Record(), 0
        if self._writer is not None:
            try:
                self._writer.write(record)
            except OSError as error:
                # A full disk must not reach the program. The trace gets no end, so it reads as incomplete.
                self.failure = f"the trace could not be written to its end: {str(error.strerror).lower()}"
                self.close()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            try:  # noqa: SIM105
                writer.close()
            except OSError:
                pass


def as_text(text: str, limit: int = 20_000) -> str:
    """A string that protobuf accepts: valid UTF-8, and of bounded length."""
    return text[:limit] if text.isascii() else text[:limit].encode(errors="replace").decode()
