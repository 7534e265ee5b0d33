"""unknown_symbol: a size or a fake tensor was kept from one compile, and used in another."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Part, Step, compose
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model import dataflow, places
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.errors.lost_symbols import stale_symbol
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if (lost := stale_symbol(failure)) is None:
            continue
        trace, home, symbol = failure.trace, lost.home, lost.symbols[0]
        born_in, used_in = trace.compile(home.compile).label, trace.compile(failure.event.compile).label
        yield compose(
            "unknown_symbol",
            "stale_symbol",
            f"{names.symbol(home, symbol)} of compile {born_in} was kept, and used in compile {used_in}",
            parts.explaining(failure, home.compile),
            parts.born(home, [symbol]),
            _keeper(failure, home, symbol, used_in),
            f"a symbol means something only in the ShapeEnv that made it: {symbol} was born in ShapeEnv {home.id},"
            f" and compile {used_in} has ShapeEnv {failure.env.id}",
            Advice(
                "keep no size or fake tensor from one compile to the next:"
                " read the size from the current tensor each time"
            ),
            Advice(
                "store a plain number: size.node.hint gives the traced value and adds no guard",
                when="for statistics",
            ),
        )


def _keeper(failure: Failure, home: ShapeEnv, symbol: str, used_in: str) -> Part:
    """The line that brought the old symbol back."""
    trace, name = failure.trace, names.symbol(home, symbol)
    used = Step(failure.surfaced, f"compile {used_in} uses it here")
    for held in failure.held:
        holds_it = any(symbol in expr.symbols for expr in failure.expressions(held.value))
        if held.users and held.assigned and holds_it and held.value.environment == home.id:
            return Cause(
                places.innermost(trace, held.assigned), f"{held.name} gets the old {name} here"
            ), used
    made = dataflow.first_to_make(failure.env, lambda expr: symbol in expr.symbols)
    if made and (kernel := places.innermost(trace, trace.operator(made.operator).fake_kernel)):
        return Cause(kernel, f"this fake kernel gives its result the old {name}"), used
    return parts.blame_surfacing(failure, f"compile {used_in} uses the old {name} here")
