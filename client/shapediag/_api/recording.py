"""Recording the calling process."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from types import TracebackType

from shapediag._api.result import Result, writable_place
from shapediag.backends.embedded import Embedded, start_recorder
from shapediag_proto.errors import Error
from shapediag_proto.v1 import report_pb2


class Recording(Result):
    """What `record` returns. Inside the block it describes what has happened so far."""

    def __init__(self, path: Path, label: str) -> None:
        super().__init__(path)
        self._label = label
        self._entered = self._running = False

    def __enter__(self) -> Recording:
        if self._entered:
            raise Error("a recording can be entered only once; call shapediag.record() again")
        self._recorder = start_recorder(self._path, self._label)
        self._entered = self._running = True
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._running, self._report = False, None
        if isinstance(error, KeyboardInterrupt):
            self._recorder.stop(error, "crashed", "it was interrupted")
        else:
            self._recorder.stop(None if isinstance(error, SystemExit) and not error.code else error)
        if failure := self._recorder.failure:
            # Not a warning, which a filter could turn into an error of the program's.
            print(f"shapediag: {self._path}: {failure}", file=sys.stderr)

    @property
    def report(self) -> report_pb2.Report:
        if self._running:
            self._report = None
        return super().report

    def flush(self) -> None:
        """Bring the file up to date. The other accessors do so themselves."""
        if self._running:
            self._recorder.flush()

    def _id(self, engine: Embedded | None = None) -> str:
        if not self._entered:
            raise Error("nothing is recorded yet; write `with shapediag.record() as recording:`")
        self.flush()
        return (engine or self._engine).adopt(self._path, in_progress=self._running)


def record(path: str | os.PathLike[str] | None = None) -> Recording:
    """Record every compile in a `with` block, to `path` or to a new file in `.shapediag/`.

    An exception in the block is recorded and then raised as usual.
    """
    caller = sys._getframe(1)
    label = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
    return Recording(Embedded().new_place(label) if path is None else writable_place(path), label)
