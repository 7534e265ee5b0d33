"""The report of a program: its compiles, and its findings with the most important first."""

from __future__ import annotations

from collections.abc import Iterable

from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.findings.messages import finding
from shapediag_server.analysis.findings.pipeline.run import findings
from shapediag_server.analysis.model.errors.reruns import row_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import verdict
from shapediag_server.analysis.queries.commands import fix_command, repro_command
from shapediag_server.analysis.queries.compiles import outlines, summaries
from shapediag_server.analysis.queries.ranks import rank_differences


def report(program: Program) -> out.Report:
    return _report(program, program.view(summaries).values())


def outline(program: Program) -> out.Report:
    """The report with as much of each compile as its short form shows."""
    return _report(program, outlines(program))


def _exports(program: Program) -> list[out.ExportSummary]:
    if not program.has_exports:
        return []
    from shapediag_server.analysis.queries.sizes.summary import accepted_by_exports

    return accepted_by_exports(program)


def _report(program: Program, compiles: Iterable[out.CompileSummary]) -> out.Report:
    header, found = program.main.header, program.view(findings)
    return out.Report(
        target=header.target,
        outcome=program.main.outcome,
        complete=program.complete and not found.gaps,
        gaps=[*program.gaps, *found.gaps],
        origin="simulated" if header.simulated else header.origin or "recorded",
        device=header.device,
        assumptions=header.assumptions,
        versions=header.versions,
        working_directory=header.working_directory,
        compiles=compiles,
        findings=map(finding, found.diagnoses),
        processes=[
            out.ProcessSummary(name=each.name, outcome=each.outcome, complete=each.complete)
            for each in program.processes[1:]
        ],
        rank_differences=rank_differences(program),
        exports=_exports(program),
        checked=verdict.checked(program),
        unchecked=verdict.unchecked(program),
        compared_results=program.main.record.HasField("check"),
        checked_sizes=program.main.record.check.sizes,
        eager=row_of(program.main, "eager").outcome,
        static=row_of(program.main, "static").outcome,
        fix_command=fix_command(header, found.diagnoses),
        repro_command=repro_command(header, found.diagnoses),
    )
