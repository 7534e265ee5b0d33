"""The runs of a program that `fix` and `verify` compare: how far each goes, and which may live at once."""

from __future__ import annotations

from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.experiments.experiment import Experiment
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.jobs.specs import mentions_environment
from shapediag_server.torchtext import paths

# A program is stopped once this many calls in a row have compiled nothing.
QUIET_CALLS = 500
# Later runs go this far past the last call that compiled, or past the one that failed.
_CALLS_AFTER_COMPILE, _CALLS_AFTER_FAILURE = 32, 200
_LEAST_SECONDS, _TIMES_THE_FIRST = 600, 10
_PRELOADED = {"torch", "sympy", "mpmath", "numpy", *paths.COMPANIONS}


class Runner:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher, self.spec = launcher, launcher.spec
        self.activity = ""
        self._runs: list[ProgramRun] = []
        self._start_ahead = not self.spec.simulate
        self._most_calls, self._seconds = 0, 0.0

    def first(self, files: Files) -> ProgramRun:
        """The program as it is, which sets the limits of later runs."""
        self.activity = "running the program as it is"
        run = self.start(files).wait()
        if run.error:
            raise Error(run.error)
        calls = run.observation.calls
        # Stopping one of several programs that run in turn would keep the others from starting.
        if run.is_one_program:
            made = max((call.position + 1 for call in calls), default=0)
            needed = max((call.position + 1 for call in calls if call.compiled or call.is_example), default=0)
            self._most_calls = made + _CALLS_AFTER_FAILURE if run.failed else needed + _CALLS_AFTER_COMPILE
        self._seconds = max(_LEAST_SECONDS, _TIMES_THE_FIRST * run.elapsed)
        own = [file.path for file in run.program.main.record.files if file.owner == trace_pb2.SourceFile.USER]
        if any(mentions_environment(files.read(path) or b"") for path in own):
            self._start_ahead = False
        return run

    def start(self, files: Files, *, eager: bool = False) -> ProgramRun:
        """It runs beside the others at once, or else when it is waited for."""
        (results := self.launcher.folder / f"run-{len(self._runs)}").mkdir()
        order = pb.ExperimentOrder(
            eager=eager,
            files={path: content for path, content in files.edited.items() if content is not None},
            deleted=[path for path, content in files.edited.items() if content is None],
            most_calls=self._most_calls,
            most_quiet_calls=0 if self._most_calls else QUIET_CALLS,
            results=str(results),
        )
        original = self._runs[0] if self._runs else None
        self._runs.append(
            run := ProgramRun(order, files, original, self._launch, self.launcher, self._seconds)
        )
        if not self._one_at_a_time:
            run.begin()
        return run

    @property
    def _one_at_a_time(self) -> bool:
        return any(run.observation.is_large for run in self._runs)

    def _launch(self, order: pb.ExperimentOrder, cache: Path | None) -> Experiment:
        for run in self._runs if self._one_at_a_time else ():
            run.release()
        too_late = any(
            paths.installed_package(path) in _PRELOADED
            or (not paths.installed_package(path) and mentions_environment(content))
            for path, content in order.files.items()
        )
        experiment = self.launcher.start(order, preloaded=self._start_ahead and not too_late, cache=cache)
        if self._start_ahead:
            self.launcher.start_ahead(2 if self._seconds and not self._one_at_a_time else 1)
        return experiment
