"""A run reduced to what `diff` compares."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from shapediag_proto.arguments import format_argument
from shapediag_proto.v1 import diff_pb2 as pb
from shapediag_proto.v1 import report_pb2 as out
from shapediag_proto.v1 import sizes_pb2
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.compiles import reason
from shapediag_server.analysis.queries.report import report
from shapediag_server.analysis.queries.sizes.functions import Entry, Function, functions
from shapediag_server.analysis.queries.sizes.summary import graph_sizes
from shapediag_server.analysis.wording.places import located
from shapediag_server.symbolic.solving import Solver

# A name such as "<value 0 held over a graph break>", which is not Python.
_DESCRIPTION = re.compile(r"<([a-z][\w ]*\w)>")


@dataclass
class Run:
    """A baseline, and what only its trace knows."""

    baseline: pb.Baseline
    # By function name, position of the graph, and condition.
    limits: dict[tuple[str, int, str], sizes_pb2.Limit] = field(default_factory=dict)
    # By function name: why its last compile happened, and the line to blame.
    last_compiles: dict[str, out.Step] = field(default_factory=dict)
    errors: list[out.Finding] = field(default_factory=list)


def baseline(program: Program, seconds: float | None = None) -> pb.Baseline:
    if not program.complete:
        raise QueryError(f"an incomplete trace cannot be a baseline: {program.gaps[0]}")
    return run_of(program, Solver(seconds)).baseline


def run_of(program: Program, solver: Solver) -> Run:
    trace, findings = program.main, program.view(report).findings
    run = Run(pb.Baseline(), errors=[each for each in findings if each.severity == "error"])
    if not run.errors and trace.outcome != "ok":
        run.errors.append(
            out.Finding(kind=trace.outcome, title=trace.record.end.detail or "it did not end well")
        )
    run.baseline.failures.extend(sorted(each.kind for each in run.errors))
    seen = Counter[str]()
    for function in functions(program):
        seen[function.name] += 1
        name = function.name if seen[function.name] == 1 else f"{function.name} #{seen[function.name]}"
        summary = run.baseline.functions.add(
            name=name, compiles=len(function.attempts), after_graph_break=function.after_graph_break
        )
        run.last_compiles[name] = _last_compile(function, findings)
        for position, (entry, variant) in enumerate(zip(function.cache, _variants(function), strict=True)):
            sizes = graph_sizes(function, entry, solver)
            limits = {_python(each.text): each for each in _limits(entry, sizes)}
            run.limits |= {(name, position, text): each for text, each in limits.items()}
            summary.graphs.add(
                inputs=[format_argument(_python(each.name), each.recorded) for each in entry.inputs],
                accepts=limits,
                specialized=[_python(each.name) for each in sizes.dimensions if each.specialized],
                variant=variant,
            )
    return run


def _python(text: str) -> str:
    return _DESCRIPTION.sub(lambda match: match[1].replace(" ", "_"), text)


def _limits(entry: Entry, sizes: sizes_pb2.GraphSizes) -> list[sizes_pb2.Limit]:
    tensors, limits = {each.name for each in entry.inputs if each.is_tensor}, []
    for each in sizes.dimensions:
        # A baseline does not say which inputs are tensors, whose sizes go no lower.
        floors = (f"{each.name} >= ", f"{each.name} == ")
        if each.input in tensors and not any(one.text.startswith(floors) for one in each.limits):
            limits.append(sizes_pb2.Limit(text=f"{each.name} >= 0", origin="torch"))
        limits += each.limits
    return [*limits, *sizes.conditions]


def _variants(function: Function) -> list[int]:
    groups: list[list[Entry]] = []
    numbers = []
    for entry in function.cache:
        alike = (n for n, group in enumerate(groups) if not any(map(entry.differs_from, group)))
        numbers.append(next(alike, len(groups)))
        groups += [[]] if numbers[-1] == len(groups) else []
        groups[numbers[-1]].append(entry)
    return numbers


def _last_compile(function: Function, findings: Sequence[out.Finding]) -> out.Step:
    last = function.attempts[-1].compile
    causes = [each.cause for each in findings if last.label in each.compiles and each.HasField("cause")]
    place = causes[0] if causes else None
    if function.after_graph_break and len(function.attempts) == 1:
        breaks = [event for _, event in function.trace.events("graph_break") if event.compile < last.id]
        place = located(places.event_place(function.trace, breaks[-1])) if breaks else place
    return out.Step(place=place, note=reason(last))
