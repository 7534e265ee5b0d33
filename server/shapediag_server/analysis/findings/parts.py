"""The parts that several rules compose their diagnoses from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.findings.diagnosis import (
    Cause,
    Concerns,
    Diagnosis,
    Explained,
    Fact,
    Part,
    Step,
    Witness,
    compose,
)
from shapediag_server.analysis.findings.suggestions import (
    Advice,
    Declaration,
    Example,
    Rewrite,
    Setting,
)
from shapediag_server.analysis.model import dataflow, places, syntax
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.recompiles import graph_break_outputs
from shapediag_server.analysis.model.recompiles.causes import Recompiles
from shapediag_server.analysis.model.recompiles.guard_failures import Miss
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.narration import birth
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.torchtext import operators, sources


def explaining(failure: Failure, *compile_ids: int) -> Part:
    trace = failure.trace
    return Explained(trace.name, failure.id), concerning(
        trace, failure.event.compile or failure.env.compile, *compile_ids
    )


def concerning(trace: Trace, *compile_ids: int) -> Part:
    return [Concerns(trace.label(each)) for each in compile_ids]


def fact(trace: Trace, event: int = 0, *, operator: int = 0) -> Part:
    return Fact(trace.name, event, operator) if event or operator else None


def blame(trace: Trace, place: Place | None, note: str, *stacks: int) -> Iterator[Part]:
    """The line to change. If it is a library's, `stacks` give the user's nearest frame."""
    yield Cause(place, note)
    inside = places.innermost(trace, stacks[0]) if stacks else None
    if (
        inside
        and inside.span
        and inside.span.on_parameter
        and inside != place == places.asking(trace, stacks[0])
    ):
        yield Step(inside, f"{inside.function} does that here")
    if place is not None and place.library and (nearest := places.own(trace, *stacks)):
        yield Step(nearest, "your nearest line; the cause is in a library")


def blame_event(trace: Trace, event_id: int, note: str, *stacks: int) -> Part:
    event = trace.event(event_id)
    return blame(trace, places.event_place(trace, event), note, event.stack, *stacks), fact(trace, event_id)


def blame_operator(trace: Trace, operator: int, note: str, *stacks: int) -> Part:
    place = dataflow.operator_place(trace, operator)
    return blame(trace, place, note, trace.operator(operator).stack, *stacks), fact(trace, operator=operator)


def blame_surfacing(failure: Failure, note: str) -> Part:
    return blame(failure.trace, failure.surfaced, note, *failure.stacks)


def at_event(trace: Trace, event_id: int, note: str) -> Part:
    return Step(places.event_place(trace, trace.event(event_id)), note), fact(trace, event_id)


def at_operator(trace: Trace, operator: int, note: str) -> Part:
    return Step(dataflow.operator_place(trace, operator), note), fact(trace, operator=operator)


def asking(env: ShapeEnv, guard: int, verb: str = "") -> Part:
    """A step for a guard: who asked, and for what."""
    event = env.trace.event(guard)
    verb = verb or ("asserts at run time" if event.guard.runtime_assert else "guards on")
    return at_event(env.trace, guard, f"{names.asker(env.trace, event)} {verb} {names.guard(env, guard)}")


def born(env: ShapeEnv, symbols: Iterable[str], limit: int = 3) -> Iterator[Part]:
    """A step for where each symbol came into being."""
    for name in sorted(set(symbols) & set(env.births), key=env.births.__getitem__)[:limit]:
        yield Step(*birth(env, name)), fact(env.trace, env.births[name])


def held_over(compiled: Compile, read: Iterable[str]) -> Iterator[Step]:
    """A step for each of these sources that a graph break gave its value."""
    for source in read:
        if made := graph_break_outputs.read_at(compiled, source):
            yield Step(
                made.place, f"breaks the graph, so {compiled.env.spell(source)} is an input of the next one"
            )


def witness(env: ShapeEnv, call: Mapping[str, int]) -> Witness:
    sizes = ((source, value) for name, value in call.items() for source in env.sources(name))
    return Witness(
        tuple((env.spell(source), value) for source, value in sizes if sources.is_argument(source))
    )


def call_of(miss: Miss) -> Place | None:
    return places.call_place(miss.new.trace, miss.new.id)


def charged(caused: Sequence[Miss]) -> Iterator[Part]:
    """Recompiles that are put down to a finding: their number, their time, and the limit if they reached it."""
    for miss in caused:
        yield Concerns(miss.new.label, miss.new.end.elapsed_ns / 1e9 * miss.new.made_graph)
        yield fact(miss.new.trace, miss.event)
    if compiled := [miss.new for miss in caused if miss.new.made_graph]:
        labels, seconds = (
            listed(each.row.label for each in compiled),
            sum(each.end.elapsed_ns for each in compiled) / 1e9,
        )
        yield f"{counted(len(compiled), 'recompile')} ({labels}) took {seconds:.1f} s"
    if any(miss.new.end.outcome == "limit" for miss in caused):
        yield f"{caused[-1].new.function} then hit the recompile limit, and is not compiled for new inputs any more"


def recompile(group: Recompiles, title: str, *told: Part) -> Diagnosis:
    """The diagnosis of one cause of recompiles, with what they cost."""
    first = group.cases[0]
    return compose(
        "recompile",
        group.mechanism,
        title,
        told,
        charged([case.miss for case in group.cases]),
        [fact(first.miss.cached.trace, each.event) for each in first.conditions],
        (
            f"{listed(names.failed(case.miss, case.conditions, case.checks), 1)} failed too"
            for case in group.companions
        ),
        severity="warning",
        subject=f"{first.miss.new.function} {group.subject}",
    )


def declaration(
    env: ShapeEnv, source: str, how: str, place: Place | None, when: str = "", cost: str = ""
) -> Declaration:
    tensor, dimension = sources.dimension_of(source) or (source, None)
    return Declaration(how, env.spell(tensor), dimension, place, when=when, cost=cost)


def in_place_of_mark(declared: Declaration, env: ShapeEnv, symbol: str) -> Declaration:
    """A mark that takes the place of the symbol's own, and names the tensor as that line does."""
    place = places.innermost(env.trace, env.symbol(symbol).declaration.stack)
    if place is None:
        return replace(declared, replaces=True)
    return replace(declared, place=place, passed_as=syntax.first_argument(place), replaces=True)


def as_tensor(env: ShapeEnv, source: str) -> Rewrite:
    """For a Python float that changes between calls."""
    if key := sources.hyperparameter(source):
        return Rewrite("tensor_hyperparameter", None, key)
    return Rewrite("tensor_for_float", places.call_place(env.trace, env.compile), env.spell(source))


def without_asking(operator: str) -> Advice:
    """For an operator that must know something of a size that torch does not know."""
    if operator in operators.SLICE:
        return Advice("use a mask in place of the slice, which need not know")
    return Advice(
        "use reshape in place of view, which need not know"
        if operator == "view"
        else f"write this without {operator}, or pad to a fixed size"
    )


def without_duck_sizing(first: str, second: str, call: Place | None) -> Part:
    return Example(f"{first} != {second}", call), Setting(
        "torch.fx.experimental._config.use_duck_shape", "False"
    )
