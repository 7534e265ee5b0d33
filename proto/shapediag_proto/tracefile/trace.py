"""A trace in memory: its rows by id, and the indexes that every analysis needs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from shapediag_proto.tracefile.expression import Expr
from shapediag_proto.tracefile.framing import TraceFormatError, decode
from shapediag_proto.v1 import trace_pb2 as pb

_Row = TypeVar("_Row")
_View = TypeVar("_View")
UNKNOWN = Expr("Opaque", atom="?")


def _row(rows: Sequence[_Row], row_id: int, empty: Callable[[], _Row]) -> _Row:
    return rows[row_id - 1] if 0 < row_id <= len(rows) else empty()


class Trace:
    """Read-only. An id of 0, or one that names no row, gives an empty row."""

    def __init__(self, record: pb.Record, unread_bytes: int = 0) -> None:
        self.record = record
        # Among the processes of a run: "rank0", "process1". Empty for the one that was started.
        self.name = ""
        self._unread_bytes = unread_bytes
        self._expressions: dict[int, Expr] = {}
        self._stacks: dict[int, set[int]] = defaultdict(set)
        self._views: dict[Callable[[Trace], Any], Any] = {}

    @classmethod
    def from_bytes(cls, data: bytes) -> Trace:
        record, intact = decode(data)
        return cls(record, len(data) - intact)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Trace:
        """Raises OSError or TraceFormatError. A file that is cut short opens up to the cut."""
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except TraceFormatError as error:
            raise TraceFormatError(f"{os.fspath(path)} is {error}") from None

    def view(self, build: Callable[[Trace], _View]) -> _View:
        """Build something from this trace once, and keep it for as long as the trace."""
        if build not in self._views:
            self._views[build] = build(self)
        view: _View = self._views[build]
        return view

    @property
    def header(self) -> pb.Header:
        return self.record.header

    @property
    def outcome(self) -> str:
        return self.record.end.outcome or "crashed"

    @property
    def gaps(self) -> list[str]:
        gaps = [gap.description for gap in self.record.gaps]
        if self._unread_bytes:
            gaps.append(f"its last {self._unread_bytes} bytes are cut short or damaged")
        if not self.record.HasField("end"):
            gaps.append("it has no end: the program is still running, or recording was cut off")
        theirs = [set(process.gaps) for process in self.processes.values()]
        in_all = set.intersection(*theirs) if len(theirs) > 1 else set()
        for name, process in self.processes.items():
            gaps += [gap if gap in in_all else f"{name}: {gap}" for gap in process.gaps]
        return list(dict.fromkeys(gaps))

    @cached_property
    def processes(self) -> dict[str, Trace]:
        """The traces of the other processes that compiled, by name."""
        found: dict[str, Trace] = {}
        for number, data in enumerate(self.record.processes, 1):
            try:
                process = Trace.from_bytes(data)
            except TraceFormatError:
                process = Trace(pb.Record())
            process.record.ClearField("processes")
            name = f"rank{process.header.rank}"
            is_rank = process.header.HasField("rank") and name not in found
            process.name = name if is_rank else f"process{number}"
            found[process.name] = process
        return found

    @property
    def complete(self) -> bool:
        return not self.gaps

    def event(self, event_id: int) -> pb.Event:
        return _row(self.record.events, event_id, pb.Event)

    def compile(self, compile_id: int) -> pb.Compile:
        return _row(self.record.compiles, compile_id, pb.Compile)

    def label(self, compile_id: int) -> str:
        """A compile's id in the whole run: "0/1", or "rank0/0/1"."""
        label = self.compile(compile_id).label
        return f"{self.name}/{label}" if self.name and label else label

    def environment(self, environment_id: int) -> pb.Environment:
        return _row(self.record.environments, environment_id, pb.Environment)

    def operator(self, operator_id: int) -> pb.Operator:
        return _row(self.record.operators, operator_id, pb.Operator)

    def frame(self, frame_id: int) -> pb.Frame:
        return _row(self.record.frames, frame_id, pb.Frame)

    def file(self, file_id: int) -> pb.SourceFile:
        return _row(self.record.files, file_id, pb.SourceFile)

    def line(self, file_id: int, line: int) -> str:
        return self._lines.get((file_id, line), "")

    def result(self, operator_id: int) -> Sequence[pb.Value]:
        position = self._results.get(operator_id)
        return () if position is None else self.record.results[position].values

    def stack(self, frame_id: int) -> Iterator[pb.Frame]:
        """The frames of a stack, innermost first."""
        while 0 < frame_id <= len(self.record.frames):
            frame = self.record.frames[frame_id - 1]
            yield frame
            frame_id = frame.caller if frame.caller < frame_id else 0

    def expr(self, expression_id: int) -> Expr:
        rows, built = self.record.expressions, self._expressions
        if not 0 < expression_id <= len(rows):
            return UNKNOWN
        pending = [expression_id]
        while pending:
            current = pending.pop()
            if current in built:
                continue
            row = rows[current - 1]
            # Only an earlier row can be an argument, which rules out cycles.
            missing = [arg for arg in row.args if 0 < arg < current and arg not in built]
            if missing:
                pending += [current, *missing]
            else:
                args = tuple(built[arg] if 0 < arg < current else UNKNOWN for arg in row.args)
                built[current] = Expr(row.op, args, row.atom)
        return built[expression_id]

    def event_ids(
        self, fact: str, *, compile: int | None = None, environment: int | None = None
    ) -> Sequence[int]:
        """The events whose `fact` is of this kind, in order; of one compile or environment if given."""
        groups = self._events.get(fact, {})
        if compile is None and environment is None:
            return sorted(event_id for ids in groups.values() for event_id in ids)
        keys = self._keys[("compile", compile) if environment is None else ("environment", environment)]
        return sorted(
            event_id for key in keys if compile in (None, key[0]) for event_id in groups.get(key, ())
        )

    def events(
        self, fact: str, *, compile: int | None = None, environment: int | None = None
    ) -> Iterator[tuple[int, pb.Event]]:
        for event_id in self.event_ids(fact, compile=compile, environment=environment):
            yield event_id, self.record.events[event_id - 1]

    def stacks_of(self, compile_id: int) -> set[int]:
        """The user's stacks that a compile's events name."""
        return self._stacks[compile_id] if self._events else set()

    @cached_property
    def _events(self) -> dict[str, dict[tuple[int, int], list[int]]]:
        index: dict[Any, dict[tuple[int, int], list[int]]] = defaultdict(lambda: defaultdict(list))
        for event_id, event in enumerate(self.record.events, 1):
            compile_id = event.compile
            index[event.WhichOneof("fact")][compile_id, event.environment].append(event_id)
            self._stacks[compile_id].add(event.stack)
        return index

    @cached_property
    def _keys(self) -> dict[tuple[str, int | None], set[tuple[int, int]]]:
        keys: dict[tuple[str, int | None], set[tuple[int, int]]] = defaultdict(set)
        for groups in self._events.values():
            for key in groups:
                keys["compile", key[0]].add(key)
                keys["environment", key[1]].add(key)
        return keys

    @cached_property
    def _lines(self) -> dict[tuple[int, int], str]:
        return {(line.file, line.line): line.text for line in self.record.lines}

    @cached_property
    def _results(self) -> dict[int, int]:
        return {result.operator: position for position, result in enumerate(self.record.results)}
