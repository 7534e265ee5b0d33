"""The engine's handle on one single-use worker."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.confinement.plan import Plan
from shapediag_server.jobs import caches, protections, supervisor
from shapediag_server.jobs.scratch import make_scratch, remove_scratch
from shapediag_server.worker import launch


class Exit(NamedTuple):
    # Negative for a signal.
    status: int
    # "exited", "stopped" or "memory".
    reason: str


def find_python(python: str) -> str:
    if not python:
        return sys.executable
    # Not resolved further: following a virtual environment's link would leave the environment.
    if found := shutil.which(os.path.join(python, "bin", "python")) or shutil.which(python):
        return os.path.abspath(found)
    raise Error(f"--python {python} is not an executable file", "NOT_FOUND")


def worker_environment(gpu: str = "") -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("SHAPEDIAG_") and "TOKEN" in name)
    }
    return environment | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})


class WorkerProcess:
    def __init__(
        self,
        python: str,
        gpu: str,
        *,
        preload: bool = False,
        inherit_stdin: bool = False,
        environment: Mapping[str, str] | None = None,
        plan: Plan | None = None,
    ) -> None:
        """`environment` is added to the engine's. With a `plan` it is confined, and may write its scratch folder."""
        self.python, self.gpu = python, gpu
        self.scratch = make_scratch()
        caches.prepare(self.cache, caches.isa_checks())
        (lifeline, self._lifeline), (start, self._start) = os.pipe(), os.pipe()
        self._started = False
        self.memory_limit = 0
        arguments = (str(self.scratch), str(start), "preload" if preload else "")
        worker = launch.command(python, "shapediag_server.worker.main", *arguments)
        if plan:
            worker = protections.confined(plan._replace(writable=[str(self.scratch), *plan.writable]), worker)
        try:
            self._supervisor = subprocess.Popen(
                launch.command(
                    sys.executable, supervisor.__name__, str(self.scratch), str(lifeline), str(start), *worker
                ),
                stdin=None if inherit_stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(lifeline, start),
                env={**worker_environment(gpu), **(environment or {})},
                # Ctrl-C then reaches the engine alone, which ends the job in good order.
                start_new_session=True,
            )
        except OSError:
            self._release()
            raise
        finally:
            os.close(lifeline)
            os.close(start)
        assert self._supervisor.stdout is not None and self._supervisor.stderr is not None
        self.stdout, self.stderr = self._supervisor.stdout, self._supervisor.stderr

    @property
    def cache(self) -> Path:
        return self.scratch / supervisor.CACHE

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    @property
    def ready(self) -> bool:
        return self.alive and (self.scratch / launch.READY).exists()

    @property
    def took_order(self) -> bool:
        return (self.scratch / launch.STARTED).exists()

    @property
    def refusal(self) -> str:
        return self.note(launch.REFUSAL)

    def note(self, name: str) -> str:
        path = self.scratch / name
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def start(self, spec: pb.JobSpec, requested: pb.JobSpec, trace: Path, version: str) -> None:
        order = {
            "spec": spec.SerializeToString().hex(),
            "requested": requested.SerializeToString().hex(),
            "trace": str(trace),
            "version": version,
        }
        (self.scratch / launch.ORDER).write_text(json.dumps(order))
        self._tell(self._lifeline, str(spec.memory_limit_bytes))
        self._tell(self._start, "start")
        self._started, self.memory_limit = True, spec.memory_limit_bytes

    def wait(self, seconds: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(seconds)
        return not self.alive

    def end(self) -> Exit:
        """Kill whatever still runs, and say how the worker ended."""
        self._tell(self._lifeline, "stop")
        self._supervisor.wait()
        with contextlib.suppress(OSError, ValueError):
            return Exit(**json.loads((self.scratch / supervisor.EXIT).read_text()))
        # The supervisor was killed itself, which leaves its work to us.
        with contextlib.suppress(OSError, ValueError):
            os.killpg(int((self.scratch / supervisor.PROCESS_ID).read_text()), signal.SIGKILL)
        return Exit(self._supervisor.returncode, "exited")

    def close(self) -> None:
        if self.alive:
            self.end()
        if not self._started:
            # After `start`, the threads that read these close them.
            self.stdout.close()
            self.stderr.close()
        self._release()

    def _release(self) -> None:
        os.close(self._lifeline)
        os.close(self._start)
        remove_scratch(self.scratch)

    @staticmethod
    def _tell(pipe: int, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(pipe, f"{line}\n".encode())


def check_runtime(python: str) -> pb.Runtime:
    python = find_python(python)
    with tempfile.TemporaryDirectory(prefix="shapediag-") as scratch:
        answer = Path(scratch, "runtime")
        command = launch.command(python, "shapediag_server.worker.runtime", str(answer))
        try:
            run = subprocess.run(
                command, env=worker_environment(), stdin=subprocess.DEVNULL, capture_output=True, timeout=300
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            reason = getattr(error, "strerror", "it did not answer in five minutes")
            return pb.Runtime(python=python, problems=[f"cannot run a worker: {reason}"])
        if answer.exists():
            return pb.Runtime.FromString(answer.read_bytes())
    return pb.Runtime(python=python, problems=[f"cannot run a worker: {last_words(run.stderr)}"])


def last_words(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").strip().splitlines()
    return lines[-1][:300] if lines else "it exited without a message, so it may not be a Python interpreter"
