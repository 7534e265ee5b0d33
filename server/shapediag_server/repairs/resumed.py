"""Notices a program that no longer does what it did when it was traced, as when it resumes from a checkpoint."""

from __future__ import annotations

import contextlib
import hashlib
from collections import Counter
from collections.abc import Iterator

from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import trace_pb2
from shapediag_server.analysis import Program
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.experiments import confining, gains
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.jobs.specs import args_digest
from shapediag_server.store import Store
from shapediag_server.torchtext import paths

_MOST_TRACES = 5
_ADVICE = "it may have resumed from a checkpoint; move that away, or give it a new output folder"


def why_nothing_was_seen(run: ProgramRun, store: Store, root: str) -> str:
    """Empty if the run has something to repair, or there is no sign that it left anything out."""
    if run.failed or gains.repair_targets(run):
        return ""
    now = len(run.program.compiles)
    for earlier in _same_program(run, store, root):
        # Had it been repaired by other means, it would still make the calls.
        most = max(Counter((id(each.trace), each.code) for each in earlier.compiles).values(), default=0)
        if earlier.compiles and (not now or len(run.observation.calls) < most):
            seen = counted(len(earlier.compiles), "compile")
            return (
                f"an earlier trace of the same code saw {seen}, and this run saw {now or 'none'}: {_ADVICE}"
            )
    if not (now or run.sites) and run.refusals:
        return f"{confining.describe(run.refusals)}, and then it compiled nothing"
    unused = [site for site in run.observation.sites if not paths.installed_package(site.caller.file)]
    if not now and not run.sites and unused:
        return f"it passes {unused[0].function} to torch.compile and never calls it: {_ADVICE}"
    return ""


def _same_program(run: ProgramRun, store: Store, root: str) -> Iterator[Program]:
    """The latest stored runs of the same command, whose source files have not changed since."""
    job = run.program.main.header.job
    for info in [info for info in store.summaries() if info.target == job.label and info.compiles][
        :_MOST_TRACES
    ]:
        with contextlib.suppress(OSError, TraceFormatError):
            program = Program.of(Trace.open(store.path(info.id)))
            old = program.main.header.job
            files = (file for process in program.processes for file in process.record.files)
            if (old.working_directory, args_digest(old), old.model) == (
                job.working_directory,
                job.args_digest,
                job.model,
            ) and all(
                file.sha256 == hashlib.sha256(run.files.read(root + file.path) or b"").hexdigest()
                for file in files
                if file.owner == trace_pb2.SourceFile.USER and file.sha256
            ):
                yield program
