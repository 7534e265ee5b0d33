"""The parent of one worker, which leaves no process behind.

It is a process of its own so that it can clean up after an engine that was killed, and so that a
target that holds the GIL cannot stop it. The engine writes one line to the lifeline for each
instruction: a memory limit in bytes, or "stop".
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from shapediag_server.jobs import caches
from shapediag_server.jobs.scratch import remove_scratch

EXIT = "exit.json"
PROCESS_ID = "pid"
CACHE = "cache"
_PR_SET_CHILD_SUBREAPER = 36
_MEMORY_INTERVAL = 0.1


def main(scratch_path: str, lifeline_fd: str, start_fd: str, *command: str) -> None:
    scratch, lifeline = Path(scratch_path), int(lifeline_fd)
    cache = scratch / CACHE
    if sys.platform == "linux":
        # Orphans, daemons among them, then become our children instead of init's.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, signal_writer = os.pipe()
    os.set_blocking(signal_writer, False)
    signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    environment = os.environ | caches.environment(cache)
    try:
        worker = subprocess.Popen(command, pass_fds=[int(start_fd)], env=environment, start_new_session=True)
    except OSError as error:
        sys.exit(error.strerror)
    try:
        (scratch / PROCESS_ID).write_text(str(worker.pid))
        with contextlib.suppress(OSError):
            # When the machine runs out of memory, the kernel should choose the target over the engine.
            Path(f"/proc/{worker.pid}/oom_score_adj").write_text("1000")
        reason = _watch(worker, lifeline, signals)
    finally:
        _kill_everything(worker)
    if reason == "orphaned":
        remove_scratch(scratch)
        return
    (scratch / EXIT).write_text(json.dumps({"status": worker.returncode, "reason": reason}))


def _watch(worker: subprocess.Popen[bytes], lifeline: int, signals: int) -> str:
    limit, interval = 0, _MEMORY_INTERVAL
    while worker.poll() is None:
        readable, _, _ = select.select([lifeline, signals], [], [], interval if limit else None)
        if signals in readable and set(os.read(signals, 1024)) != {signal.SIGCHLD}:
            return "stopped"
        if lifeline in readable:
            instructions = os.read(lifeline, 1024).split()
            if not instructions:
                return "orphaned"
            if b"stop" in instructions:
                return "stopped"
            limit = int(instructions[-1])
        began = time.monotonic()
        # Resident sizes are quick to read, and never add up to less.
        if limit and _total(_resident_bytes) > limit and _total(_own_share) > limit:
            return "memory"
        interval = max(_MEMORY_INTERVAL, 5 * (time.monotonic() - began))
    return "exited"


def _total(measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total


def _resident_bytes(process: psutil.Process) -> int:
    return process.memory_info().rss


def _own_share(process: psutil.Process) -> int:
    """A page that forked workers share is divided among them. Only Linux can tell."""
    try:
        return int(getattr(process.memory_full_info(), "pss", 0)) or _resident_bytes(process)
    except psutil.AccessDenied:
        return _resident_bytes(process)


def _kill_everything(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    # A process stuck in a driver cannot be killed, and must not hold up the job for ever.
    deadline = time.monotonic() + 10
    while (children := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
        psutil.wait_procs(children, timeout=0.1)
