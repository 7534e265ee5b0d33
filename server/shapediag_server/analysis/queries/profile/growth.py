"""The lines that made an expression large: the operators whose results grew on the way to it."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.analysis.wording.places import located

_MAX_LINES = 4


class Growth:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        # For each environment and expression, the first operator that had it as a size or a value.
        self.makers: dict[tuple[int, Expr], int] = {}
        self._largest: dict[int, int] = {}
        for result in trace.record.results:
            environment = trace.operator(result.operator).environment
            held = [
                trace.expr(each) for value in result.values for each in (*value.sizes, value.scalar) if each
            ]
            self._largest[result.operator] = max((each.size for each in held), default=0)
            for expr in (each for each in held if each.args):
                self.makers.setdefault((environment, expr), result.operator)

    def steps(self, environment: int, expr: Expr, operator: int = 0) -> list[out.Step]:
        """`operator` is the one that was running when torch met the expression, if that is known."""
        parts = (self.makers.get((environment, node), 0) for node in expr.walk())
        starts = [*parts, *(each.operator for each in self._trace.operator(operator).operands)]
        by_line: dict[tuple[str, int], tuple[Place, list[tuple[int, int]]]] = {}
        for maker, before, after in reversed(list(self._chain(max(starts, key=self._size)))):
            if place := places.innermost(self._trace, self._trace.operator(maker).stack):
                by_line.setdefault(places.line_key(place), (place, []))[1].append((before, after))
        added = {line: sum(after - before for before, after in jumps) for line, (_, jumps) in by_line.items()}
        chosen = sorted(added, key=added.__getitem__, reverse=True)[:_MAX_LINES]
        return [
            out.Step(
                place=located(place),
                note=f"grew a size from {min(jumps)[0]} to {max(after for _, after in jumps)} nodes "
                f"in {counted(len(jumps), 'operation')}",
            )
            for line, (place, jumps) in by_line.items()
            if line in chosen
        ]

    def _size(self, operator: int) -> int:
        return self._largest.get(operator, 0)

    def _chain(self, operator: int) -> Iterator[tuple[int, int, int]]:
        """Back along the largest operand: each operator that added to it, with the sizes before and after."""
        while operator:
            operands = [each.operator for each in self._trace.operator(operator).operands]
            source = max((each for each in operands if each < operator), key=self._size, default=0)
            before, after = max(self._size(source), 1), self._size(operator)
            if after > before:
                yield operator, before, after
            operator = source
