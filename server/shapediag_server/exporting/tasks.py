"""`export` as a job."""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import seal
from shapediag_proto.v1 import export_pb2 as out
from shapediag_proto.v1 import exporting_pb2
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.tasks import ExperimentJob, Launch
from shapediag_server.exporting import answers, choices, deriving, repairing
from shapediag_server.exporting.script import Script, script_name
from shapediag_server.exporting.search import NoProgram, Search
from shapediag_server.exporting.session import Failed, Session
from shapediag_server.exporting.spaces import Space
from shapediag_server.exporting.tracing import serves_what_matters

# From the start of the job. A model that is slow to export is slower still to repair.
_SECONDS_FOR_FEWER_PROGRAMS = 25


class ExportJob(ExperimentJob):
    def __init__(self, job_id: str, spec: pb.JobSpec, trace: Path, *, local: bool, folder: Path) -> None:
        """Its files are left in `folder`."""
        super().__init__(job_id, spec, trace, local=local)
        self._folder, self._activity, self._model = folder, "running the program in eager mode", ""

    def _experiment(self, launch: Launch, root: str) -> None:
        self._root, self._launch = root, launch
        try:
            with contextlib.closing(self._launch(self.spec)) as self._experiments:
                self._announce(self._experiments, "to watch its model")
                self._export()
        except (Failed, Stopped) as reason:
            self.answer.export.MergeFrom(out.Export(verdict="failed", reason=str(reason), model=self._model))
            seal(self.trace, "crashed", str(reason), self.spec.label)

    def _export(self) -> None:
        session = Session(self._experiments, self.trace)
        self._model, self._activity = session.calls.model, "finding which sizes are free"
        spaces = list(deriving.spaces_of(session))
        choices.narrow(spaces, self.spec.export, session)
        script = Script(self.spec, session.calls, is_wrapped=len(spaces) > 1)
        search, best, failure = self._search(spaces, session, session, script)
        deadline = self._repair_deadline(search, best)
        try:
            for part, program in search.tracer.to_repair[:1] if time.monotonic() < deadline else ():
                self._activity = (
                    f"searching for an edit that {'widens the export' if best else 'lets it be exported'}"
                )
                folder = self._experiments.folder
                if found := repairing.repair(
                    session, script, part, program, folder, self._root, self._launch, deadline
                ):
                    edited = replace(script, edits=found.edits)
                    other, answer, _ = self._search(
                        spaces, Session(self._experiments, files=found.files), session, edited
                    )
                    if answer and (not best or _share(other) > _share(search)):
                        search, best = other, answer
                        best.edits.extend(found.steps)
        except (Stopped, Failed, Error) as reason:
            if self._abort:
                raise
            (best or self.answer.export).notes.append(f"the search for an edit was cut short: {reason}")
        is_unfinished = time.monotonic() > deadline and not all(map(serves_what_matters, search.parts))
        if best and best.verdict == "narrowed" and (is_unfinished or not search.tracer.has_time):
            best.notes.append("time was short, so a wider export may exist; try a longer --timeout")
        if best:
            self._deliver(search, best)
            return
        assert failure is not None
        if isinstance(failure, NoProgram) and failure.trace:
            shutil.copyfile(failure.trace, self.trace)
            self.answer.export.findings.extend(answers.problems_in(failure.trace))
        raise failure

    def _repair_deadline(self, search: Search, best: out.Export | None) -> float:
        """It leaves the time to export again, and is near if an edit could only save a program."""
        spent, end = time.monotonic() - self._began, self._began + (self.spec.timeout_seconds or math.inf)
        if best and all(map(serves_what_matters, search.parts)):
            return min(end - spent, self._began + _SECONDS_FOR_FEWER_PROGRAMS)
        return end - spent

    def _search(
        self, spaces: Sequence[Space], exporter: Session, checker: Session, script: Script
    ) -> tuple[Search, out.Export | None, Failed | None]:
        """With its answer, or else why it has none."""
        (folder := self._experiments.folder / ("edited" if script.edits else "unedited")).mkdir()
        deadline = self._began + (self.spec.timeout_seconds or math.inf)
        search = Search(
            exporter, checker, script, folder, lambda text: setattr(self, "_activity", text), deadline
        )
        try:
            search.run(spaces)
        except Failed as failure:
            return search, None, failure
        return search, answers.exported(search.parts, script.is_onnx), None

    def _deliver(self, search: Search, found: out.Export) -> None:
        answer, calls, saved = self.answer.export, search.script.calls, search.saved
        answer.MergeFrom(found)
        answer.MergeFrom(out.Export(model=self._model, notes=calls.notes))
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


def _share(search: Search) -> tuple[float, int]:
    """Of the calls that it serves; and of two that serve as many, the one with fewer programs is better."""
    replies = [reply for part in search.parts for reply in part.compared.values()]
    served = sum(each.status == exporting_pb2.ExportReply.PASSED for each in replies)
    return served / len(replies), -sum(len(each.programs) for each in search.parts)
