"""`sizes`: what each graph accepts, in plain form, with the line behind each limit."""

from __future__ import annotations

import contextlib
import itertools

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import report_pb2 as out
from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_server.analysis.model.compiles import FROM_INPUTS
from shapediag_server.analysis.model.export.exports import RUNTIME_ASSERT
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.caveats import caveats
from shapediag_server.analysis.queries.sizes.distinctions import distinctions
from shapediag_server.analysis.queries.sizes.functions import (
    WHOLE_TEXT,
    Entry,
    Function,
    Input,
    functions,
    limit,
    origin,
)
from shapediag_server.analysis.queries.sizes.reduction import BINDING, IMPLIED, Reduction
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed, spaced
from shapediag_server.analysis.wording.places import located
from shapediag_server.analysis.wording.runtimes import runtime_names
from shapediag_server.symbolic import clip, show
from shapediag_server.symbolic.proofs import Progression
from shapediag_server.symbolic.solving import Solver, Undecided, fails, relation
from shapediag_server.torchtext import sources
from shapediag_server.torchtext.sources import BASE

_SECONDS_IN_REPORT = 2.0


def sizes(program: Program, seconds: float | None = None) -> pb.Sizes:
    solver = Solver(seconds)
    entries = {
        entry.compile: (function, entry) for function in functions(program) for entry in function.attempts
    }
    graphs = {each: graph_sizes(*entries[each], solver) for each in program.compiles if each in entries}
    for entry, notes in (pair for function in functions(program) for pair in distinctions(function).items()):
        graphs[entry.compile].notes.extend(notes)
    compiles = list(graphs.values())
    answer = pb.Sizes(compiles=compiles, complete=program.complete, caveats=caveats(program))
    if solver.out_of_time and any(guard.basis != "proved" for each in compiles for guard in each.guards):
        answer.caveats.append("the solver ran out of time; a longer time limit may settle more guards")
    return answer


def accepted_by_exports(program: Program) -> list[out.ExportSummary]:
    """The same in brief, for each exported program."""
    solver = Solver(_SECONDS_IN_REPORT)
    exported = [(each, entry) for each in functions(program) for entry in each.cache if entry.is_export]
    return [_in_brief(graph_sizes(function, entry, solver), entry, solver) for function, entry in exported]


def _in_brief(graph: pb.GraphSizes, entry: Entry, solver: Solver) -> out.ExportSummary:
    summary = out.ExportSummary(
        id=graph.id, function=graph.function, conditions=[each.text for each in graph.conditions]
    )
    if any(each.unchecked for each in _limits(graph)):
        summary.unchecked_in = runtime_names(entry.runtimes)
    for name, dimensions in itertools.groupby(graph.dimensions, lambda each: each.input):
        summary.inputs.add(name=name, sizes=map(_values, dimensions))
    from_two = {each.name for each in graph.dimensions if each.min == 2 and each.max != 2 and not each.equals}
    for variable in (name for each in entry.inputs for name in each.variables if not entry.runtimes):
        if (name := entry.compile.env.spell(variable)) in from_two:
            with contextlib.suppress(Undecided):
                conditions = [*(each.expr for each in entry.checks), relation("Eq", Expr.symbol(variable), 1)]
                summary.runs_at_one.extend([name] if solver.find(conditions, {}) is not None else [])
    return summary


def _values(dimension: pb.Dimension) -> str:
    if dimension.equals or not dimension.HasField("min"):
        return dimension.equals or (f"{dimension.max} or less" if dimension.HasField("max") else "any value")
    words = spaced(
        Progression(dimension.min, dimension.max if dimension.HasField("max") else None, dimension.step)
    )
    return words if dimension.basis == "proved" else f"at most {words}"


def graph_sizes(function: Function, entry: Entry, solver: Solver) -> pb.GraphSizes:
    summary = pb.GraphSizes(id=entry.label, function=function.name, outcome=entry.compile.end.outcome)
    if not entry.has_guards:
        summary.notes.append(f"there is no graph to reuse: {entry.why_no_graph}")
        return summary
    reduction, spell = Reduction(entry, solver), entry.compile.env.spell
    plain: list[Expr] = []
    for each in entry.inputs:
        summary.dimensions.extend(
            _dimension(entry, reduction, each, name, plain, solver)
            for name in each.variables
            if name in reduction.recorded
        )
    on_layout = set()
    for condition in reduction.beyond(plain):
        expr = reduction.exprs[condition]
        if any(map(sources.is_layout, expr.symbols)) and origin(condition) == "layout":
            on_layout |= {each.name for each in entry.inputs if f"{each.source}." in condition.text}
            continue
        # Its own words, unless they are about strides that the sizes determine.
        expr = expr if any(map(sources.is_layout, condition.expr.symbols)) else condition.expr
        text = (
            names.condition(condition, WHOLE_TEXT)
            if expr is condition.expr
            else show(expr, spell, WHOLE_TEXT)
        )
        summary.conditions.append(limit(condition, text))
        summary.conditions[-1].basis = reduction.labels[condition].basis
        summary.conditions[-1].unchecked = _is_unchecked(entry, reduction, condition.expr, solver)
    _label_guards(summary, entry, reduction)
    summary.notes.extend(_notes(function, entry, reduction, sorted(on_layout)))
    if any(each.unchecked for each in _limits(summary)):
        where = runtime_names(entry.runtimes)
        summary.notes.append(f"in {where}, a call that breaks an unchecked limit runs, and may be wrong")
    return summary


def _dimension(
    entry: Entry, reduction: Reduction, of: Input, variable: str, plain: list[Expr], solver: Solver
) -> pb.Dimension:
    spell, span, recorded = entry.compile.env.spell, reduction.span(variable), reduction.recorded[variable]
    dimension = pb.Dimension(
        name=spell(variable),
        input=of.name,
        min=span.low,
        max=span.high,
        step=span.step,
        remainder=recorded % span.step,
        basis="proved" if span.tight else "unknown",
        recorded=recorded,
        specialized=span.low == span.high == recorded and variable in entry.compile.symbol_of,
    )
    if variable in reduction.definitions:
        value, condition = reduction.definitions[variable]
        dimension.equals = show(value, spell, WHOLE_TEXT) if value.symbols else ""
        dimension.limits.append(limit(condition, f"{dimension.name} == {dimension.equals or recorded}"))
        dimension.limits[-1].unchecked = _is_unchecked(entry, reduction, condition.expr, solver)
    for op, value_of_bound, condition in span.bounds:
        expr = relation(op, Expr.symbol(variable), value_of_bound)
        plain.append(relation("Eq", expr, dimension.remainder) if op == "Mod" else expr)
        dimension.limits.append(limit(condition, show(plain[-1], spell, WHOLE_TEXT)))
        dimension.limits[-1].unchecked = _is_unchecked(entry, reduction, condition.expr, solver)
    return dimension


def _limits(graph: pb.GraphSizes) -> list[pb.Limit]:
    return [*(each for dimension in graph.dimensions for each in dimension.limits), *graph.conditions]


def _is_unchecked(entry: Entry, reduction: Reduction, needed: Expr, solver: Solver) -> bool:
    """Whether what runs the graph is not proved to refuse every call that breaks a condition."""
    if not entry.runtimes or needed in (checks := [each.expr for each in entry.checks]):
        return False
    related = [each for each in checks if each.symbols & needed.symbols]
    sizes = [
        relation("Ge", Expr.symbol(name), 0) for name in sorted(needed.symbols) if sources.property_of(name)
    ]
    try:
        return solver.find([*sizes, *related, fails(needed)], reduction.recorded) is not None
    except Undecided:
        return True


def _label_guards(summary: pb.GraphSizes, entry: Entry, reduction: Reduction) -> None:
    labels = reduction.guard_labels()
    for parts in entry.compile.guards:
        # A guard that torch never enforces refuses nothing. A range is as binding as its stronger end.
        labelled = [(labels.get((each.number, each.event), IMPLIED), each) for each in parts]
        label, main = max(
            labelled, key=lambda e: (e[0] == BINDING, e[0] != IMPLIED, e[1].origin not in FROM_INPUTS)
        )
        summary.guards.add(
            id=main.id,
            text=clip(" and ".join(names.condition(each, 400) for each in parts), 400),
            status=label.status,
            basis=label.basis,
            origin=origin(main),
            location=located(main.place),
        )


def _notes(function: Function, entry: Entry, reduction: Reduction, on_layout: list[str]) -> list[str]:
    notes = view_notes(entry)
    if on_layout:
        notes.append(f"guards on the strides of {listed(on_layout)} also bind: it is not dense")
    if place := function.graph_break(entry):
        notes.append(f"this graph ends at a graph break ({place}); the code after it has guards of its own")
    keeps_asserts = all(each.fact.keeps_asserts for each in entry.runtimes)
    if keeps_asserts and any(each.kind == RUNTIME_ASSERT for each in reduction.kept):
        notes.append("some limits are checked inside the graph: breaking one raises, and does not recompile")
    if entry.is_export and not any(each.stands_for_export for each in entry.runtimes):
        exception = "" if entry.compile.env.specs else "; it checks no lower bound below 3"
        notes.append(f"an exported program raises on other sizes{exception}")
    return notes


def view_notes(entry: Entry) -> list[str]:
    views = [
        each.name for each in entry.inputs if any(each.source + BASE in c.text for c in entry.conditions)
    ]
    if not views:
        return []
    return [f"{listed(views)} must be a view, as recorded: torch guards on the tensor behind it"]
