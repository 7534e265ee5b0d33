"""What a trace says of each cached graph: what it needs of a call, and which sizes it makes."""

from __future__ import annotations

from functools import cached_property

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.export.exports import RUNTIME_ASSERT
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.sizes.functions import Entry, functions
from shapediag_server.torchtext import sources

_MOST_SIZES = 64


class Graph:
    def __init__(self, entry: Entry, function: str) -> None:
        self.compile, self.label, self.function = entry.compile, entry.label, function
        self.call_values = entry.call_values
        # What the graphs of one function have in common.
        self.site = self.label.rpartition("/")[0]
        # A check inside the graph raises, and compiles nothing.
        self.conditions: list[Condition] = [
            each for each in entry.checks if each.kind not in (RUNTIME_ASSERT, "nan")
        ]

    @cached_property
    def holders(self) -> set[str]:
        """The tensors and numbers that its conditions read."""
        return {sources.holder(name) for each in self.conditions for name in each.expr.symbols}

    @cached_property
    def sizes(self) -> list[Expr]:
        """Those of the values that it computes, in terms of its inputs', the latest first."""
        trace, env = self.compile.trace, self.compile.env
        named = {name: Expr.symbol(source) for name in env.births if (source := env.symbol(name).source)}
        made = (at for at, each in enumerate(trace.record.operators, 1) if each.environment == env.id)
        ids = [size for at in made for value in trace.result(at) for size in (*value.sizes, value.scalar)]
        exprs = (trace.expr(each) for each in dict.fromkeys(reversed(ids)) if each)
        usable = [each for each in exprs if each.args and each.symbols <= named.keys()]
        return [each.substitute(named) for each in usable[:_MOST_SIZES]]


def graphs(program: Program) -> dict[str, Graph]:
    """By compile id, in the order in which they were made."""
    found = [
        Graph(entry, function.name)
        for function in functions(program)
        for entry in function.cache
        if entry.compile.row.entry == "compile"
    ]
    return {each.label: each for each in sorted(found, key=lambda each: each.compile.id)}
