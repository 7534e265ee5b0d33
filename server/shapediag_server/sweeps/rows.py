"""From an attempt and its trace to a row of the table, and from rows to groups by root cause."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import report_pb2
from shapediag_proto.v1.sweep_pb2 import Attempt, CauseGroup, SweepRow
from shapediag_server import analysis
from shapediag_server.importers.tables import Row, group_rows
from shapediag_server.sweeps.targets import Target
from shapediag_server.torchtext.messages.classify import classify
from shapediag_server.torchtext.paths import without_environment

_MAX_ERROR = 500


def make_row(target: Target, attempt: Attempt) -> SweepRow:
    row = SweepRow(name=target.name, target=target.text, seconds=attempt.seconds, trace=attempt.trace)
    if attempt.lost or attempt.refusal:
        row.status, row.error = (
            ("infra_error", attempt.lost) if attempt.lost else ("unavailable", attempt.refusal)
        )
        if target.if_absent and attempt.refusal.startswith("unknown model"):
            row.target, row.error = target.name, target.if_absent
        return row
    trace = Trace.open(Path(attempt.trace))
    report = analysis.diagnose(trace)
    row.MergeFrom(SweepRow(sizes=attempt.sizes, notes=attempt.notes, timings=attempt.timings))
    if attempt.HasField("benchmark_breaks"):
        row.benchmark_breaks = attempt.benchmark_breaks
    row.complete = report.complete
    row.gaps.extend(report.gaps)
    row.status, row.error = _status(attempt, trace)
    if attempt.stage == "time":
        row.notes.append(f"not timed: {attempt.ending}")
    if attempt.stage not in ("build", "eager") and report.outcome in ("ok", "error"):
        _count(row, report)
    # A finding says why a call raised, but not why one was slow or large.
    severities = {"pass": ("error", "warning"), "fail_to_run": ("error",)}.get(row.status, ())
    findings = [each for each in report.findings if each.severity in severities]
    findings += [each for each in report.findings if each.kind == "wrong_result"]
    if findings and report.outcome in ("ok", "error"):
        row.cause.CopyFrom(findings[0])
    return row


def _status(attempt: Attempt, trace: Trace) -> tuple[str, str]:
    end = trace.record.end
    if trace.outcome == "ok":
        if attempt.mismatch:
            return "eager_two_runs_differ" if attempt.eager_varies else "fail_accuracy", attempt.mismatch
        if attempt.sizes and attempt.stage == "compiled":
            return "fail_to_run", "the model ended the process before its results were compared"
        if attempt.stage not in ("build", "eager"):
            return "pass", ""
    error = _last_error(trace) or end.detail or attempt.ending
    if trace.outcome == "timeout":
        return "timeout", error
    match = classify(error)
    if attempt.out_of_memory or (match and match.family == "out_of_memory"):
        return "OOM", error
    return "eager_fail_to_run" if attempt.stage in ("build", "eager") else "fail_to_run", error


def _last_error(trace: Trace) -> str:
    chain = trace.event(trace.record.end.error).error.chain if trace.record.end.error else ()
    if not chain:
        return ""
    # The outer ones say only that a backend failed.
    raised = next(
        (each for each in chain if not each.type.endswith(("CompilerFailed", "InductorError"))), chain[0]
    )
    message = next(iter(raised.message.strip().splitlines()), "")
    return f"{raised.type.rpartition('.')[2]}: {message}".removesuffix(": ")[:_MAX_ERROR]


def _count(row: SweepRow, report: report_pb2.Report) -> None:
    compiles = report.compiles
    # A recompile meets the same breaks again.
    breaks = {
        (step.place.file, step.place.line, step.note) for each in compiles for step in each.graph_breaks
    }
    row.graph_breaks = len(breaks)
    row.recompiles = sum(bool(re.search(r"/[1-9]\d*$", each.id)) for each in compiles)
    row.guards = sum(len(each.guards) for each in compiles)
    free: dict[str, None] = {}
    specialized: dict[str, str] = {}
    for each in compiles:
        for symbol in filter(lambda symbol: symbol.backed, each.symbols):
            for name in (symbol.name, *symbol.shared_with):
                if symbol.became.lstrip("-").isdigit():
                    specialized.setdefault(name, symbol.became)
                elif each.outcome == "ok":
                    free[name] = None
    row.dynamic.extend(name for name in free if name not in specialized and ".stride(" not in name)
    row.pinned.extend(f"{name} = {value}" for name, value in specialized.items() if ".stride(" not in name)
    if not compiles and row.status == "pass":
        row.notes.append("nothing was compiled")


def has_failed(row: SweepRow) -> bool:
    return row.status not in ("pass", "unavailable")


def group(rows: Sequence[SweepRow]) -> list[CauseGroup]:
    """By the line to change where that is known, and otherwise by what the message says."""
    groups: dict[tuple[object, ...], CauseGroup] = {}
    for row in filter(has_failed, rows):
        cause = row.cause
        key: tuple[object, ...]
        if cause.HasField("cause"):
            key = cause.kind, cause.mechanism, without_environment(cause.cause.file), cause.cause.line
            first = CauseGroup(kind=cause.kind, title=cause.title, cause=cause.cause)
        else:
            first = CauseGroup(kind=cause.kind or row.status, title=_signature(row))
            key = first.kind, first.title
        found = groups.setdefault(key, first)
        found.count += 1
        found.models.append(row.name)
    return sorted(groups.values(), key=lambda each: (-each.count, each.kind, each.title))


def _signature(row: SweepRow) -> str:
    if row.status in ("fail_accuracy", "eager_two_runs_differ"):
        return "the results differ, for a reason that is not known"
    if row.error.startswith("it was stopped"):
        return row.error
    return group_rows([Row(row.name, "fail", "fail", row.error)]).groups[0].signature
