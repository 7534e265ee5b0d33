"""`export` as a job."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import seal
from shapediag_proto.v1 import export_pb2 as out
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.tasks import ExperimentJob
from shapediag_server.exporting import answers, choices, deriving, repairing
from shapediag_server.exporting.script import Script, script_name
from shapediag_server.exporting.search import NoProgram, Search
from shapediag_server.exporting.session import Failed, Session
from shapediag_server.exporting.spaces import Space
from shapediag_server.exporting.tracing import NeedsRepair
from shapediag_server.jobs import bundle
from shapediag_server.jobs.process import WorkerProcess

if TYPE_CHECKING:
    from shapediag_server.jobs.run import State


class ExportJob(ExperimentJob):
    def __init__(self, job_id: str, spec: pb.JobSpec, trace: Path, *, local: bool, folder: Path) -> None:
        """Its files are left in `folder`."""
        super().__init__(job_id, spec, trace, local=local)
        self._folder, self._activity, self._model = folder, "running the program in eager mode", ""

    def execute(self, worker: WorkerProcess, version: str, max_trace_bytes: int) -> tuple[State, str]:
        """The worker gives only a scratch folder. Every experiment has one of its own."""
        self._root = root = self.root(worker)
        if root:
            bundle.unpack(self.spec, Path(root))
        self._start_clock()
        self._launch = lambda spec: Launcher(
            spec, self._requested, version, worker.gpu, self._check, max_trace_bytes, worker.scratch
        )
        try:
            with contextlib.closing(self._launch(self.spec)) as self._experiments:
                self._announce(self._experiments, "to watch its model")
                self._export()
        except (Failed, Stopped) as reason:
            self.answer.export.MergeFrom(out.Export(verdict="failed", reason=str(reason), model=self._model))
            seal(self.trace, "crashed", str(reason), self.spec.label)
        except Error as error:
            return self._refused(error, root)
        if root:
            bundle.restore_paths(self.trace, root)
            bundle.strip_root(self.answer, root)
        return self._abort or (pb.Job.FINISHED, "")

    def _export(self) -> None:
        session = Session(self._experiments, self.trace)
        self._model, self._activity = session.calls.model, "finding which sizes are free"
        spaces = list(deriving.spaces_of(session))
        choices.narrow(spaces, self.spec.export, session)
        script, steps = Script(self.spec, session.calls, is_wrapped=len(spaces) > 1), list[str]()
        try:
            search = self._search(spaces, session, session, script, may_repair=True)
        except NeedsRepair as need:
            self._activity, exporter = "searching for an edit that widens the export", session
            if found := repairing.repair(
                session, script, need.part, need.program, self._experiments.folder, self._root, self._launch
            ):
                exporter, script.edits, steps = (
                    Session(self._experiments, files=found.files),
                    found.edits,
                    found.steps,
                )
            search = self._search(spaces, exporter, session, script, may_repair=False)
        self._deliver(search, steps)

    def _search(
        self, spaces: Sequence[Space], exporter: Session, checker: Session, script: Script, may_repair: bool
    ) -> Search:
        folder = self._experiments.folder / ("first" if may_repair else "second")
        folder.mkdir()
        search = Search(
            exporter, checker, script, folder, lambda text: setattr(self, "_activity", text), may_repair
        )
        try:
            search.run(spaces)
        except NoProgram as failure:
            if failure.trace:
                shutil.copyfile(failure.trace, self.trace)
                self.answer.export.findings.extend(answers.problems_in(failure.trace))
            raise
        return search

    def _deliver(self, search: Search, steps: Sequence[str]) -> None:
        answer, calls, saved = self.answer.export, search.script.calls, search.saved
        answer.MergeFrom(answers.exported(search.parts, search.script.is_onnx))
        answer.MergeFrom(out.Export(model=self._model, edits=steps, notes=calls.notes))
        if calls.stopped_after:
            answer.notes.append(
                f"the program was stopped after {calls.stopped_after} calls, and the weights are as they were then"
            )
        if self.spec.HasField("zoo"):
            answer.notes.append("its weights are random; for trained ones, name a script that loads them")
        others = sorted(set(os.listdir(saved.parent)) - {saved.name})
        answer.files.extend([saved.name, *others, name := script_name(saved.name)])
        (saved.parent / name).write_text(search.script.text(search.parts), encoding="utf-8")
        shutil.copyfile(search.parts[0].programs[0].trace, self.trace)
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(saved.parent, self._folder)
        except OSError as error:
            raise Error.from_os(f"write {self._folder}", error) from None

    def _doing(self) -> tuple[int, str]:
        return self._experiments.started, self._activity + self._experiments.refused
