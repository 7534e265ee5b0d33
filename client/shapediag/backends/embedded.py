"""The engine in this process, and the things that only a caller beside it can do."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from google.protobuf.message import Message

from shapediag.backends import Reply
from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import report_pb2, trace_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.engine import Engine

if TYPE_CHECKING:
    from shapediag_server.probe import Recorder


def home() -> Path:
    path = Path(os.environ.get("SHAPEDIAG_HOME") or ".shapediag").expanduser()
    try:
        return path.absolute()
    except OSError:
        # The working directory has been removed. Only a use of the store needs it.
        return path


class Embedded:
    def __init__(self) -> None:
        self._engine = Engine(home())

    def call(self, rpc: str, request: Message | Iterator[Message], reply: type[Reply]) -> Reply:
        # A copy, as it would be over the wire, so that callers cannot change what the engine keeps.
        answer = reply()
        answer.CopyFrom(self._engine.method(rpc)(request))
        return answer

    def stream(self, rpc: str, request: Message, reply: type[Reply]) -> Iterator[Reply]:
        yield from self._engine.method(rpc)(request)

    def close(self) -> None:
        self._engine.close()

    def create_job(self, spec: pb.JobSpec, output: Path | None) -> pb.Job:
        return self._engine.create_job(spec, output)

    def adopt(self, path: Path, *, in_progress: bool = False) -> str:
        return self._engine.adopt(path, in_progress=in_progress)

    def outline(self, trace_id: str) -> report_pb2.Report:
        return self._engine.outline(trace_id)

    def trace(self, trace_id: str) -> Trace:
        return self._engine.trace(trace_id)

    def path(self, trace_id: str) -> Path:
        return self._engine.path(trace_id)

    def newest(self) -> Path:
        if path := self._engine.store.newest():
            return path
        raise Error(f"there is no trace in {home()}; run `shapediag trace` or name a file", "NOT_FOUND")

    def place_for(self, trace_id: str) -> Path:
        self._engine.store.create()
        return self._engine.store.path(trace_id)

    def new_place(self, label: str) -> Path:
        from shapediag_server.store import new_id

        return self.place_for(new_id(label))


def start_recorder(path: Path, label: str) -> Recorder:
    try:
        from shapediag_server import probe
    except ImportError as error:
        raise Error(f"recording needs a supported torch: {error}", "FAILED_PRECONDITION") from None
    try:
        recorder = probe.Recorder(path, trace_pb2.Header(target=label))
        recorder.start()
    except probe.UnsupportedTorch as error:
        raise Error(str(error), "FAILED_PRECONDITION") from None
    except OSError as error:
        raise Error.from_os(f"write {path}", error) from None
    return recorder


def convert_log(path: Path) -> bytes:
    from shapediag_server.importers.torch_trace import LogError, import_log

    try:
        return import_log(path)
    except LogError as error:
        raise Error(str(error)) from None
    except OSError as error:
        raise Error.from_os(f"read {path}", error) from None
