"""What `fix` and `verify` answer, from the trials that they make."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from shapediag_proto.diffs import unified
from shapediag_proto.v1 import job_pb2, report_pb2
from shapediag_proto.v1 import repair_pb2 as out
from shapediag_server.analysis.findings.catalog import UNEXPLAINED
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.analysis.wording.places import located
from shapediag_server.experiments import confining, gains
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.files import Change, Files
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.verdicts import Judge, unseen_change
from shapediag_server.repairs import libraries, options
from shapediag_server.repairs.candidates import Candidates
from shapediag_server.repairs.handover import handover
from shapediag_server.repairs.search import Search
from shapediag_server.repairs.states import State, Step
from shapediag_server.torchtext import paths

_MOST_TRIALS, _MOST_HANDOVERS = 200, 3


def verify(runner: Runner, original: ProgramRun, changed: Files) -> out.Verification:
    judge = Judge(runner, original)
    try:
        runner.activity = "running the changed program"
        run = runner.start(changed)
        judge.prepare(changed)
        run.wait()
        runner.activity = "comparing with eager mode"
        return judge.verify(run, original.problems or gains.repair_targets(original))
    except Stopped as reason:
        return out.Verification(verdict="unknown", reason=str(reason), before=original.tally)


def fix(runner: Runner, original: ProgramRun, task: job_pb2.FixTask, root: str) -> out.Repair:
    answer = out.Repair(before=original.tally, remaining=map(finding, original.problems))
    if reason := unseen_change(runner, original, original.files):
        answer.stopped = reason
        return answer
    judge = Judge(runner, original)
    candidates = Candidates(root, task.general_only)
    search = Search(runner, judge, candidates, task.unsafe, task.max_trials or _MOST_TRIALS)
    search.run()
    answer.stopped, answer.screened = search.stopped, search.screened
    best = search.best
    if best and (found := _deliver(runner, judge, best, answer)):
        answer.fixes.append(found)
        del answer.remaining[:]
        answer.remaining.extend(found.verification.remaining)
    if search.lossy and search.goes_further and not task.unsafe:
        answer.withheld.extend(filter(None, [_deliver(runner, judge, search.lossy, answer)]))
    taken = {(each.finding, each.change) for one in (*answer.fixes, *answer.withheld) for each in one.steps}
    answer.tried.extend(each for each in search.tried if (each.finding, each.change) not in taken)
    answer.notes.extend(_notes(search, bool(answer.fixes or answer.withheld)))
    answer.notes.extend(
        f"some edits were not tried, through a bug in shapediag: {each}" for each in candidates.faults[:1]
    )
    last = best.run if best and answer.fixes else original
    answer.handovers.extend(handover(last, each, root) for each in last.problems[:_MOST_HANDOVERS])
    return answer


def _deliver(runner: Runner, judge: Judge, state: State, answer: out.Repair) -> out.Fix | None:
    """A change to a library was tried in the library's own file, so its patch module has a trial of its own."""
    assert state.verification is not None
    original, directory = judge.original.files, runner.spec.working_directory
    entry = next(iter(options.own_sources(state.run)), None)
    files = libraries.delivered(original, state.run.files, entry, directory)
    verification = out.Verification()
    verification.CopyFrom(state.verification)
    if files is not state.run.files and (
        doubt := _doubt_of_module(runner, judge, state, files) if entry else _UNIMPORTED
    ):
        if doubt not in (_UNIMPORTED, _UNTRIED):
            answer.notes.append(f"a change to an installed library works, but not as a patch module: {doubt}")
            return None
        verification.unchecked.append(doubt)
    changes = [_message(each) for each in files.changes_from(original)]
    upstream = [each for each in state.run.files.changes_from(original) if paths.installed_package(each.path)]
    steps = [
        out.FixStep(
            finding=each.diagnosis.id,
            title=each.before.failure if each.diagnosis.kind in UNEXPLAINED else each.diagnosis.title,
            cause=_cause(each, original),
            change=each.edit.words,
        )
        for each in state.steps
    ]
    return out.Fix(
        finding=steps[0].finding,
        safety=verification.safety,
        diff=b"".join(unified(each, os.path.relpath(each.path, directory)) for each in changes).decode(
            errors="replace"
        ),
        upstream_diff=b"".join(
            unified(_message(each), paths.without_environment(each.path)) for each in upstream
        ).decode(errors="replace"),
        steps=steps,
        verification=verification,
        files=changes,
    )


_UNIMPORTED = "the patch module: the target has no file to import it in; import it before the library"
_UNTRIED = "the patch module: the same change was tried in the library's own file"


def _doubt_of_module(runner: Runner, judge: Judge, state: State, files: Files) -> str:
    runner.activity = "trying the patch module"
    try:
        with contextlib.closing(runner.start(files)) as run:
            if gains.cost(run.wait()) > state.cost:
                return run.failure if run.failed else "it gains less"
            return judge.verify(run, gains.repair_targets(judge.original), must_all_run=False).reason
    except Stopped:
        return _UNTRIED


def _cause(step: Step, original: Files) -> report_pb2.Place | None:
    """At its line in the unchanged file."""
    place = step.diagnosis.cause.place if step.diagnosis.cause else None
    for change in step.before.files.changes_from(original):
        if place and change.is_at(place.file):
            place = replace(place, line=change.old_line(place.line))
    return located(place)


def _message(change: Change) -> job_pb2.FileChange:
    return job_pb2.FileChange(path=change.path, before=change.before, after=change.after)


def _notes(search: Search, found: bool) -> Iterator[str]:
    last = (search.best or search.start).screens.run
    if not found and (steps := search.furthest.steps):
        edits, error = counted(len(steps), "edit"), search.furthest.run.failure
        yield f"{edits} got as far as another error, so none is verified: {error}"
    if not last.failed and last.observation.graphs > 1 and gains.repair_targets(last) and not search.stopped:
        yield f"no edit that was tried takes it below {counted(last.observation.graphs, 'graph')}"
    if last.refusals and not found:
        yield f"{confining.describe(last.refusals)}; the program went on without it"
    if not last.failed and not last.sites:
        yield "it made no call to torch.compile or an exporter that an experiment can watch"
