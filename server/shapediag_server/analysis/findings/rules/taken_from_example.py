"""An export succeeded, and holds for less than was declared because of what its example was."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Witness, compose
from shapediag_server.analysis.findings.suggestions import Advice, Example
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.export.examples import (
    ConstantExample,
    RepeatedExample,
    constant_examples,
    export_call,
    repeated_examples,
)
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording.phrases import listed


def rule(program: Program) -> Iterator[Diagnosis]:
    repeated: dict[object, list[RepeatedExample]] = {}
    for pair in repeated_examples(program):
        repeated.setdefault(_call(pair.compile), []).append(pair)
    yield from map(_same_tensor, repeated.values())
    constant: dict[object, list[ConstantExample]] = {}
    for size in constant_examples(program):
        constant.setdefault(_call(size.compile), []).append(size)
    yield from map(_zero_one, constant.values())


def _call(compiled: Compile) -> object:
    return compiled.trace.name, places.line_key(export_call(compiled))


def _same_tensor(group: list[RepeatedExample]) -> Diagnosis:
    compiled = group[0].compile
    return compose(
        "unenforced_guard",
        "same_tensor",
        f"the export holds only if {listed(dict.fromkeys(f'{each.later} is {each.first}' for each in group))},"
        " and nothing checks that",
        parts.concerning(compiled.trace, *(each.compile.id for each in group)),
        parts.fact(compiled.trace, compiled.guard_set_event),
        Cause(export_call(compiled), "the example has one tensor for these inputs"),
        "torch traced them as one input: given different tensors, the program reads one in place of the other",
        Advice(
            f"give {listed(dict.fromkeys(each.later for each in group))} its own example, as with .clone()"
        ),
        severity="warning",
    )


def _zero_one(group: list[ConstantExample]) -> Diagnosis:
    first, sizes = group[0], list(dict.fromkeys(each.size for each in group))
    trace, call = first.compile.trace, export_call(first.compile)
    return compose(
        "narrowed",
        "zero_one",
        f"{first.size} is declared dynamic, but the export accepts only {first.value}",
        parts.concerning(trace, *(each.compile.id for each in group)),
        [parts.fact(trace, each.event) for each in group],
        Cause(call, f"{first.size} is {first.value} here, and torch treats sizes 0 and 1 as constants"),
        f"the same goes for {listed(sizes[1:])}" if sizes[1:] else None,
        Witness(tuple((each, 2) for each in sizes)),
        Example(" and ".join(f"{each} >= 2" for each in sizes), call),
        Advice("declare it as Dim.STATIC", when=f"if it is always {first.value}"),
        severity="warning",
    )
