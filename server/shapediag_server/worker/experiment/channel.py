"""The files through which one process of an experiment reports to the engine, and is asked."""

from __future__ import annotations

import hashlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker import launch

# The parts of the reply to a request. Each is sent once it is known, since the next may end the process.
Answer = Callable[[pb.ExperimentRequest], Iterable[pb.ExperimentReply]]
_POLL_SECONDS = 0.005


class Channel:
    def __init__(self, scratch: Path, is_main: bool) -> None:
        self._processes, self._is_main = scratch / launch.PROCESSES, is_main

    @cached_property
    def folder(self) -> Path:
        """It is made at first use, when a rank knows its number. Its name is the same in every run."""
        stem = launch.MAIN if self._is_main else _name()
        for count in itertools.count(1):
            try:
                (folder := self._processes / (stem if count == 1 else f"{stem}-{count}")).mkdir(parents=True)
                break
            except FileExistsError:
                continue
        if not self._is_main and (number := rank()) is not None:
            _append(folder / launch.OBSERVATION, pb.Observation(rank=number).SerializeToString())
        return folder

    @property
    def script(self) -> str:
        """Tells the sites of one child's program from another's of the same name. Ranks have the same."""
        return "" if self._is_main else f" {os.path.basename(next(iter(sys.argv), ''))}"

    def report(self, part: pb.Observation) -> None:
        _append(self.folder / launch.OBSERVATION, part.SerializeToString())

    def serve(self, answer: Answer) -> NoReturn:
        """It may be called in the middle of the program, which then never goes on. The engine ends it."""
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        asked, unfinished = self.folder / launch.REQUEST, self.folder / launch.UNFINISHED_REPLY
        launch.hold(self.folder / launch.PAUSED)
        while True:
            while not asked.exists():
                time.sleep(_POLL_SECONDS)
            request = pb.ExperimentRequest.FromString(asked.read_bytes())
            asked.unlink()
            unfinished.touch()
            for part in answer(request):
                _append(unfinished, part.SerializeToString())
            unfinished.replace(self.folder / launch.REPLY)


def _append(path: Path, content: bytes) -> None:
    """Messages that follow each other in a file read as one."""
    with path.open("ab") as file:
        file.write(content)


def rank() -> int | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return int(text) if (text := os.environ.get("RANK", "")).isdigit() else None


def _name() -> str:
    if (number := rank()) is not None:
        return f"rank-{number}"
    multiprocessing = sys.modules.get("multiprocessing")
    # Processes that start at the same time differ in these, and would race for a number.
    marks = multiprocessing.current_process().name if multiprocessing else "MainProcess", sys.argv
    return f"process-{hashlib.sha256(ascii(marks).encode()).hexdigest()[:8]}"
