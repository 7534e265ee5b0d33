"""What an export took from its example inputs themselves, before any line could guard."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.program import Program


class ConstantExample(NamedTuple):
    """A size that was declared dynamic, and is a constant because its example is 0 or 1."""

    compile: Compile
    event: int
    size: str
    value: int


class RepeatedExample(NamedTuple):
    """Inputs that were traced as one, because their example is one tensor."""

    compile: Compile
    first: str
    later: str


def export_call(compiled: Compile) -> Place | None:
    return places.call_place(compiled.trace, compiled.id)


def constant_examples(program: Program) -> Iterator[ConstantExample]:
    for compiled in program.exported:
        for event_id, event in compiled.env.events("constant"):
            fact = event.constant
            if fact.declaration.how.startswith("Dim") and fact.value in (0, 1):
                yield ConstantExample(compiled, event_id, compiled.env.spell(fact.source), fact.value)


def repeated_examples(program: Program) -> Iterator[RepeatedExample]:
    for compiled in program.exported:
        env = compiled.env
        traced = {env.spell(event.input.source) for _, event in env.events("input")}
        for later, first in sorted(compiled.row.repeated_inputs.items()):
            if not {first, later} <= traced:
                yield RepeatedExample(compiled, first, later)


class StaticSize(NamedTuple):
    tensor: str
    dimension: int
    value: Expr


def static_sizes(compiled: Compile) -> Iterator[StaticSize]:
    """The sizes of its inputs that got no symbol."""
    env = compiled.env
    for _, event in env.events("input"):
        for dimension, size in enumerate(event.input.symbolic.sizes):
            if not (found := compiled.trace.expr(size)).symbols:
                yield StaticSize(env.spell(event.input.source), dimension, found)
