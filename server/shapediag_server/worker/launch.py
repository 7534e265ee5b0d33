"""What the engine and a worker agree on: the command line, and the files in a job's scratch folder."""

from __future__ import annotations

import fcntl
import json
import os
from importlib.util import find_spec
from pathlib import Path

# What to run. It is complete by the time a line arrives on the worker's start pipe.
ORDER = "order.json"
# Written by a worker that has loaded torch ahead of its job.
READY = "ready"
# Written by a worker when it has its order and everything that it imports.
STARTED = "started"
# A folder with the trace of each process that the target started.
CHILDREN = "children"
# What the worker's standard error is. If it is there, what torch prints about a failure gets these marks.
STDERR = "stderr"
LOG_MARK, TRACEBACK_MARK = "\x1eshapediag:1\x1f", "\x1eshapediag:2\x1f"
# Why the target could not be started.
REFUSAL = "refusal.txt"
# Why the trace will have no end, if the worker knows: it could not be written, or the program was replaced.
UNWRITTEN = "unwritten.txt"
REPLACED = "replaced.txt"
# In a sweep: the Checks to make, written by the engine, and the Attempt so far, written by the worker.
CHECKS = "checks"
ATTEMPT = "attempt"
# Written if the program failed in a call that can be made again. It holds the reason not to, if there is one.
FAILED_CALL = "failed-call.txt"
# In an experiment: its order, and a note if its edits could not be made.
EXPERIMENT = "experiment"
UNEDITED = "unedited"
# A folder for each process that reports. It gets the process's Observation and a note once it has paused,
# then each ExperimentRequest and its ExperimentReply in turn.
PROCESSES, MAIN = "processes", "main"
OBSERVATION = "observation"
PAUSED = "paused"
REQUEST = "request"
REPLY, UNFINISHED_REPLY = "reply", "reply.unfinished"
# In the folder of a run's results: the watched lines that its processes ran, as Observations.
LINES_RUN = "lines-run"
# A run in eager mode prints this when the program looks into an export, which must then really be made.
REAL_EXPORT = b"\x1eshapediag:export\x1f"


BOOTSTRAP = str(Path(__file__).with_name("bootstrap.py"))


def publish(path: Path, content: bytes) -> None:
    """Write a file that the other side never sees half written."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def hold(path: Path) -> None:
    """Make a file that is locked for as long as this process lives. Its id means nothing outside a namespace."""
    partial = path.with_name(f"{path.name}.partial")
    fcntl.lockf(os.open(partial, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)
    partial.replace(path)


def is_held(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False


def packages() -> dict[str, dict[str, str]]:
    """What we lend to another interpreter, each with the directory that holds it."""
    google = _directory_holding("google.protobuf")
    return {
        "ours": {name: _directory_holding(name) for name in ("shapediag_server", "shapediag_proto")},
        "if_missing": dict.fromkeys(("google", "google.protobuf", "google._upb"), google),
    }


def command(python: str, module: str, *args: str) -> list[str]:
    """The command that calls `main(*args)` of one of our modules in the given interpreter."""
    return [python, "-u", BOOTSTRAP, json.dumps(packages()), module, *args]


def _directory_holding(package: str) -> str:
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return str(Path(spec.origin).absolute().parent.parent)
