"""The inside of a trial: run the program with edits laid over its files, then answer the engine's requests.

Unlike a recording, a trial does change the program: it seeds it, wraps its compiled calls and may stop it.
"""

from __future__ import annotations

import os
import random
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker import launch
from shapediag_server.worker.imports import after_import
from shapediag_server.worker.recording import DeferredRecording

if TYPE_CHECKING:
    from shapediag_server.worker.experiment.watching import Watcher

_POLL_SECONDS = 0.01


class Trial:
    def __init__(self, scratch: Path, recording: DeferredRecording) -> None:
        self._scratch, self._recording = scratch, recording
        self._order = pb.ExperimentOrder.FromString((scratch / launch.TRIAL).read_bytes())
        self._process = os.getpid()
        self._watcher: Watcher | None = None

    def begin(self) -> None:
        from shapediag_server.worker.experiment import overlay, shadow

        files = shadow.Shadow(self._scratch)
        overlay.lay(self._order, files)
        for path, content in self._order.overlay.items():
            self._recording.note_source(path, content)
        files.install()
        random.seed(0)
        after_import("numpy.random", lambda: sys.modules["numpy.random"].seed(0))
        after_import("torch", self._watch)

    def _watch(self) -> None:
        from shapediag_server.worker.experiment import interception, watching

        self._watcher = watching.Watcher(self._order, self._scratch, self._stay)
        interception.intercept(self._watcher)

    def serve(self) -> None:
        if os.getpid() == self._process:
            self._stay()

    def _stay(self) -> NoReturn:
        """It may be called in the middle of the program, which then never goes on. The engine ends it."""
        self._recording.stop()
        sys.stdout.flush()
        observation = self._watcher.conclude() if self._watcher else pb.Observation()
        launch.publish(self._scratch / launch.OBSERVATION, observation.SerializeToString())
        if self._watcher is None:
            os._exit(0)

        from shapediag_server.worker.experiment.replay import Replayer

        replayer, asked = Replayer(self._watcher), self._scratch / launch.REQUEST
        while True:
            while not asked.exists():
                time.sleep(_POLL_SECONDS)
            request = pb.ExperimentRequest.FromString(asked.read_bytes())
            asked.unlink()
            launch.publish(self._scratch / launch.REPLY, replayer.answer(request).SerializeToString())
