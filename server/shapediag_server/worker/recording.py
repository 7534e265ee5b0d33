"""Starts the recorder, and any simulation, when the target imports torch."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import platform
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from shapediag_proto.tracefile import Trace, TraceFormatError, TraceWriter, append
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.worker import launch
from shapediag_server.worker.imports import after_import
from shapediag_server.worker.simulation.startup import Simulation

if TYPE_CHECKING:
    from shapediag_server.probe import Recorder
    from shapediag_server.probe.state import Circumstances


class DeferredRecording:
    def __init__(
        self, path: str, header: pb.Header, refuse: Callable[[str], NoReturn], simulate: str
    ) -> None:
        self._path, self._header, self._refuse = path, header, refuse
        self._simulation = Simulation(simulate, refuse) if simulate else None
        if self._simulation:
            self._simulation.describe(header)
        self._recorder: Recorder | None = None
        self._sources: dict[str, bytes] = {}
        self._process = os.getpid()
        self._began = time.time_ns()
        self._directory = os.getcwd()
        self._starting = self._stopped = False
        self._error: BaseException | None = None

    def start_when_torch_loads(self) -> None:
        after_import("torch", self._start)

    def note_source(self, path: str, content: bytes) -> None:
        self._sources[path] = content
        if self._recorder is not None:
            self._recorder.note_source(path, content)

    def stop(self, error: BaseException | None = None) -> None:
        if self._stopped or os.getpid() != self._process:
            return
        self._stopped = True
        if error is not None:
            self._start()
        if self._recorder is None:
            self._write_empty_trace()
        elif isinstance(error, KeyboardInterrupt):
            self._recorder.stop(error, "crashed", "it was interrupted")
        elif error is not None and self._simulation and (limit := self._simulation.limit_behind(error)):
            if not self._simulation.has_compiled:
                self._refuse(limit)
            self._recorder.note_gap(limit)
            self._recorder.stop(None, "crashed", limit)
        elif isinstance(error, SystemExit) and self._has_compiled():
            # A test runner ends so. Its status says nothing of the cause, which may be any error that it caught.
            self._recorder.stop(None, "error", "it exited with a status other than 0")
        else:
            self._recorder.stop(error)
            self._error = error

    def append(self, record: pb.Record) -> None:
        """For what is learnt once the recording has stopped."""
        append(Path(self._path), record)

    def leave_notes(self, scratch: Path) -> None:
        """Tell the engine, which ends a trace that has no end, of the two reasons that it cannot see."""

        def note(name: str, text: str) -> None:
            if os.getpid() == self._process:
                with contextlib.suppress(OSError):
                    (scratch / name).write_text(text, encoding="utf-8", errors="replace")

        def noting(replace: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(replace)
            def noted(*args: Any, **kwargs: Any) -> Any:
                note(launch.REPLACED, os.path.basename(str(args[0])) if args else "another")
                try:
                    return replace(*args, **kwargs)
                finally:
                    note(launch.REPLACED, "")

            return noted

        # The rest of the family call these two.
        os.execv, os.execve = noting(os.execv), noting(os.execve)
        atexit.register(lambda: note(launch.UNWRITTEN, self._recorder.failure if self._recorder else ""))

    @property
    def failure(self) -> tuple[BaseException, Circumstances] | None:
        """The exception that ended the program, and what the recorder knows of the call that raised it."""
        if self._error is None or self._recorder is None or os.getpid() != self._process:
            return None
        return None if self._recorder.failure else (self._error, self._recorder.circumstances)

    def note_failed_call(self, scratch: Path) -> None:
        """Tell the engine that a follow-up is worth making. None of the program's code runs for this."""
        # A fault here must not add to the program's own traceback.
        with contextlib.suppress(Exception):
            if failure := self.failure:
                from shapediag_server.worker.failed_call import failed_call, obstacle

                if failed_call(*failure):
                    reason = "the GPU is simulated" if self._simulation else obstacle(failure[0])
                    (scratch / launch.FAILED_CALL).write_text(reason)

    def _has_compiled(self) -> bool:
        try:
            return bool(Trace.open(Path(self._path)).record.compiles)
        except (OSError, TraceFormatError):
            return False

    def _start(self) -> None:
        if self._starting or os.getpid() != self._process:
            return
        self._starting = True
        try:
            from shapediag_server import probe

            recorder = probe.Recorder(self._path, self._header)
            recorder.start()
            for path, content in self._sources.items():
                recorder.note_source(path, content)
            if self._simulation:
                self._simulation.start(recorder)
        except Exception as error:
            self._refuse(explain_start_failure(error))
        self._recorder = recorder

    def _write_empty_trace(self) -> None:
        header = pb.Header(origin="recorded", started_unix_ns=self._began, process_id=self._process)
        header.working_directory = self._directory
        header.versions["python"] = platform.python_version()
        header.MergeFrom(self._header)
        end = pb.End(outcome="ok", detail="it never imported torch", elapsed_ns=time.time_ns() - self._began)
        writer = TraceWriter(self._path)
        writer.write(pb.Record(header=header, end=end))
        writer.close()


def explain_start_failure(error: Exception) -> str:
    # By name, since the probe that defines it may be what failed to import.
    if type(error).__name__ == "UnsupportedTorch":
        return str(error)
    version = getattr(sys.modules.get("torch"), "__version__", None)
    subject = f"torch {version}" if version else f"the torch of {sys.executable}"
    return f"cannot record {subject}: {type(error).__name__}: {error}"
