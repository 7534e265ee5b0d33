"""The report of a trace: its compiles, and its findings with the most important first."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis import kernels, names, places, processes
from shapediag_server.analysis.environment import range_text
from shapediag_server.analysis.failures import Failure
from shapediag_server.analysis.graphs import FROM_INPUTS, Condition, Graph, graphs
from shapediag_server.analysis.heuristics import heuristic_of
from shapediag_server.analysis.misses import misses
from shapediag_server.analysis.rules import errors, recompile, specialization, unbound_in_code
from shapediag_server.symbolic import clip

_SEVERITIES = ("error", "warning", "note")
_MAX_GUARD_TEXT = 2000
ANALYSIS_FAILED = (
    "there are no findings, because of a bug in shapediag's analysis; please report it with this trace"
)


def diagnose(trace: Trace) -> out.Report:
    header = trace.header
    report = out.Report(
        target=header.target,
        outcome=trace.outcome,
        complete=trace.complete,
        gaps=trace.gaps,
        origin="simulated" if header.simulated else header.origin or "recorded",
        device=header.device,
        assumptions=header.assumptions,
        versions=header.versions,
        working_directory=header.working_directory,
        compiles=[_summary(each) for each in graphs(trace)],
    )
    try:
        report.findings.extend(findings(trace))
    except Exception as fault:
        # The rest of the report is still true, and the trace is still worth having.
        report.complete = False
        report.gaps.append(f"{ANALYSIS_FAILED}: {type(fault).__name__}: {clip(str(fault), 200)}")
    if trace.processes:
        processes.merge(report, {name: diagnose(process) for name, process in trace.processes.items()})
    return report


def findings(trace: Trace) -> list[out.Finding]:
    refused = errors.ended_by_refusal(trace)
    fatal = trace.record.end.error
    # The guard that sent a call into a compile that failed is part of that failure.
    failed_compile = Failure(trace, fatal).event.compile if fatal and not refused else 0
    failures = errors.findings(trace)
    failures += unbound_in_code.findings(trace, failures)
    others = [*specialization.findings(trace), *recompile.findings(trace, failed_compile)]
    others.sort(
        key=lambda each: (_SEVERITIES.index(each.severity), -len(each.compiles) if each.seconds_lost else 0)
    )
    if refused:
        label = trace.compile(refused).label
        culprits = [each for each in others if label in each.compiles]
        for finding in culprits[:1]:
            finding.severity = "error"
            finding.notes.append(f"the program stopped there: {Failure(trace, fatal).headline}")
    return sorted([*failures, *others], key=lambda each: _SEVERITIES.index(each.severity))


def _summary(compiled: Graph) -> out.CompileSummary:
    trace, env = compiled.trace, compiled.env
    definition = next(trace.stack(compiled.row.definition), None)
    summary = out.CompileSummary(
        id=compiled.row.label,
        function=compiled.function,
        entry=compiled.row.entry,
        outcome=compiled.end.outcome,
        definition=places.place_of(trace, definition) if definition else None,
        caller=places.call_place(trace, compiled.id),
        seconds=round(compiled.end.elapsed_ns / 1e9, 3),
        reason=_reason(compiled),
        restarts=len(trace.event_ids("restart", compile=compiled.id)),
        kernels=kernels.summaries(compiled),
    )
    for name in env.births if env.compile == compiled.id else ():
        if name not in env.renamings:
            became = env.resolve(Expr.symbol(name))
            summary.symbols.add(
                name=env.name(name),
                symbol=name,
                backed=env.symbol(name).backed,
                hint=str(env.hints.get(name, "")),
                range=range_text(env.name(name), *env.bounds(name)),
                became="" if became is Expr.symbol(name) else env.text(became),
                location=env.birthplace(name),
                shared_with=[env.spell(source) for source in env.sources(name)[1:]],
            )
    if not compiled.guard_set.failed:
        for guard, conditions in zip(compiled.guard_set.guards, compiled.guards, strict=True):
            summary.guards.append(_guard(compiled, guard.text, conditions))
    for _, event in trace.events("graph_break", compile=compiled.id):
        reason = next(iter(event.graph_break.reason.strip().splitlines()), "")
        summary.graph_breaks.add(place=places.event_place(trace, event), note=reason)
    return summary


def _guard(compiled: Graph, text: str, conditions: list[Condition]) -> out.GuardSummary:
    # Of a range's two bounds, the one that some line imposed says more than the rule that sizes exceed 1.
    main = max(conditions, key=lambda each: (each.origin not in FROM_INPUTS, each.event))
    event = compiled.trace.event(main.event)
    others = [each for each in conditions if each is not main]
    heuristic = next(filter(None, map(heuristic_of, [main, *others])), None)
    return out.GuardSummary(
        heuristic=heuristic.name if heuristic else "",
        id=f"{compiled.row.label}:g{main.number}",
        text=clip(compiled.env.spell(text), _MAX_GUARD_TEXT)
        if len(text) > 300
        else " and ".join(each.readable(_MAX_GUARD_TEXT) for each in conditions),
        torch_text=text,
        kind=main.kind,
        origin=main.origin,
        phase=event.phase or "guards",
        location=main.place,
        births=[
            out.Step(place=compiled.env.birthplace(symbol), note=compiled.env.spell(source))
            for source, symbol in compiled.symbol_of.items()
            if source in text
        ],
    )


def _reason(compiled: Graph) -> str:
    miss = misses(compiled.trace).get(compiled.id)
    if miss is None:
        return "after a graph break" if compiled.function != compiled.row.function else "first call"
    failed = [f"{each.readable(60)} ({miss.describe(each)})" for each in miss.roots]
    failed += [clip(miss.cached.env.spell(check.text), 100) for check in miss.checks]
    return f"{miss.cached.row.label or 'an earlier graph'} needs {names.listed(failed, 2)}"
