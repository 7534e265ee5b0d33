"""Searches as `fix` does for edits that let a part be exported, for the script to make as it exports."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_proto.v1 import job_pb2
from shapediag_server.analysis.model.export.narrowings import narrowings
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.verdicts import Judge
from shapediag_server.exporting.plans import Part, Program
from shapediag_server.exporting.script import Script
from shapediag_server.exporting.session import Session
from shapediag_server.repairs import libraries
from shapediag_server.repairs.candidates import Candidates
from shapediag_server.repairs.search import Search
from shapediag_server.torchtext import paths

_MOST_TRIALS = 24
# It does not look into the program: where the export fails, an edit could then not be compared with eager mode.
_MAIN = """
    (call,) = calls()
    with globals().get("patched", contextlib.nullcontext)(model := find_model()):
        export_wrapper(model, call, call.programs[0], torch.load({examples!r}))
"""


class Repaired(NamedTuple):
    files: Files
    # As Script.edits, and in words.
    edits: dict[str, list[tuple[str, str]]]
    steps: list[str]


def repair(
    session: Session,
    script: Script,
    part: Part,
    program: Program,
    folder: Path,
    root: str,
    launch: Callable[[job_pb2.JobSpec], Launcher],
    deadline: float,
) -> Repaired | None:
    """The target of the search is the script, cut down to that one export, with the program's data for its example."""
    spec, examples = job_pb2.JobSpec(), str(folder / "examples.pt")
    session.ask(
        pb.ExportRequest(
            call=part.space.message(part.space.point(program.example)), path=examples, save_inputs=True
        )
    )
    if session.calls.is_large:
        session.release()
    text = replace(script, is_wrapped=True).text(
        [replace(part, programs=[program], also=[])], may_specialize=True, at=str(folder)
    )
    (target := folder / "exporting.py").write_text(
        text[: text.rindex("\n    output = ")] + _MAIN.format(examples=examples), encoding="utf-8"
    )
    spec.CopyFrom(script.spec)
    spec.ClearField("model")
    spec.script = str(target)
    spec.fix.SetInParent()
    with contextlib.closing(launch(spec)) as launcher:
        runner = Runner(launcher)
        if (original := runner.first(Files())).obstacle or not original.problems:
            return None
        # With so many guards each trial takes minutes, and the solver could not judge it.
        if len(original.problems) == 1 and any(
            each.is_tried for each in original.program.view(narrowings).found
        ):
            return None
        candidates = Candidates(root, general_only=False, fixed=[str(target)])
        search = Search(
            runner,
            Judge(runner, original),
            candidates,
            unsafe=True,
            most_trials=_MOST_TRIALS,
            deadline=deadline,
        )
        search.run()
        launcher.check()
    if search.best is None:
        return None
    edits = {}
    for change in search.best.run.files.changes_from(Files()):
        inside = os.path.relpath(os.path.realpath(change.path), os.path.realpath(spec.working_directory))
        key = (
            paths.without_environment(change.path)
            if paths.installed_package(change.path)
            else inside.replace("../", "")
        )
        edits[key] = list(libraries.pieces(change))
    return Repaired(search.best.run.files, edits, [each.edit.words for each in search.best.steps])
