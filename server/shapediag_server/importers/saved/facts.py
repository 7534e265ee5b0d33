"""A saved program as the rows that recording its export would have given, less all lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.importers.rows import Rows, read
from shapediag_server.importers.saved.archive import Argument, SavedProgram, Size
from shapediag_server.symbolic import show
from shapediag_server.symbolic.derived import Derived
from shapediag_server.torchtext import sources

_WHOLE_TEXT = 1_000_000


def add_program(rows: Rows, program: SavedProgram) -> None:
    _Writer(rows, program).write()


class _Writer:
    """Each dynamic size gets a symbol that is named for its source, as a guard may read any of them."""

    def __init__(self, rows: Rows, program: SavedProgram) -> None:
        self._rows, self._program = rows, program
        label = f"export/{len(rows.record.compiles)}"
        self._compile = rows.add("compiles", label=label, entry="export", function=program.function)
        self._environment = rows.add("environments", compile=self._compile)
        self._sizes = {source: size for each in program.arguments for source, size in _sizes(each)}
        # By the archive's symbols: the first size that is that symbol alone.
        self._owners: dict[str, Expr] = {}
        for source, size in self._sizes.items():
            if size.expr.op == "Symbol":
                self._owners.setdefault(size.expr.atom, Expr.symbol(source))
        self._installed = pb.GuardSet(final=True)

    def write(self) -> None:
        program, rows = self._program, self._rows
        rows.record.header.versions["torch"] = program.torch_version
        if program.guards is None:
            rows.add(
                "gaps", description="the torch that saved this program kept its ranges, and not its guards"
            )
        for symbol in sorted({name for size in self._sizes.values() for name in size.expr.symbols}):
            self._add_symbol(symbol)
        for source, size in self._sizes.items():
            if size.expr.symbols and (target := self._owned(size.expr)) is not Expr.symbol(source):
                self._event(symbol=self._follower(source, size))
                event = self._event(replacement=pb.Replacement(symbol=source, target=rows.expr(target)))
                self._install(f"{source} == {_text(target)}", "replacement", [event], source)
        for argument in program.arguments:
            self._add_input(argument)
        self._add_guards()
        self._event(guard_set=self._installed)
        self._event(compile_end=pb.CompileEnd(outcome="ok"))

    def _event(self, **fact: Any) -> int:
        return self._rows.add(
            "events", compile=self._compile, environment=self._environment, phase="export", **fact
        )

    def _install(self, text: str, kind: str, events: list[int], source: str = "") -> None:
        self._installed.guards.add(text=text, kind=kind, events=events, source=source)

    def _owned(self, expr: Expr) -> Expr:
        return expr.substitute(self._owners)

    def _add_symbol(self, symbol: str) -> None:
        source, (lower, upper) = (
            self._owned(Expr.symbol(symbol)).atom,
            self._program.ranges.get(symbol, (None, None)),
        )
        fact = pb.Symbol(name=source, source=source, backed=True)
        if source in self._sizes:
            fact.hint = self._rows.expr(self._sizes[source].example)
        if sources.dimension_of(source) and symbol.startswith("s"):
            # Whatever was declared, the graph was traced for sizes of 2 or more.
            lower = max(lower or 0, 2)
        fact.lower, fact.upper = (0 if end is None else self._rows.expr(end) for end in (lower, upper))
        event = self._event(symbol=fact)
        if lower is not None:
            self._install(f"{lower} <= {source}", "range", [event if lower <= 2 else 0], source)
        if upper is not None:
            self._install(f"{source} <= {upper}", "range", [], source)

    def _follower(self, source: str, size: Size) -> pb.Symbol:
        """The symbol of a size that follows from another. A derived one has a range of its own."""
        fact, derived = pb.Symbol(name=source, source=source, backed=True), Derived.of(source, size.expr)
        for text, (lower, upper) in self._program.ranges.items():
            same = (formula := read(text)).symbols == size.expr.symbols and Derived.of(
                source, formula
            ) == derived
            if derived and same and lower is not None:
                fact.declaration.lower = self._rows.expr(lower)
                fact.declaration.upper = 0 if upper is None else self._rows.expr(upper)
        return fact

    def _add_input(self, argument: Argument) -> None:
        real = [self._rows.expr(size.example) for size in argument.sizes]
        traced = [self._rows.expr(self._owned(size.expr)) for size in argument.sizes]
        if argument.is_tensor:
            self._event(input=pb.Input(source=argument.source, real=pb.Value(is_tensor=True, sizes=real)))
            self._installed.inputs.add(name=argument.source, value=pb.Value(is_tensor=True, sizes=traced))
        else:
            self._event(input=pb.Input(source=argument.source, real=pb.Value(scalar=real[0])))
            if argument.sizes[0].expr.symbols:
                self._installed.inputs.add(name=argument.source, value=pb.Value(scalar=traced[0]))

    def _add_guards(self) -> None:
        # A guard may reach an input by another way than the signature does.
        by_name = {
            sources.spell(spelled): Expr.symbol(source) if size.expr.symbols else size.expr
            for each in self._program.arguments
            for root in (each.source, *sources.other_spellings(each.source, each.position))
            for (spelled, _), (source, size) in zip(
                _sizes(each._replace(source=root)), _sizes(each), strict=True
            )
        }
        for guard in map(read, self._program.guards or ()):
            guard = guard.substitute(
                {name: by_name.get(sources.spell(name), Expr.symbol(name)) for name in guard.symbols}
            )
            self._install(
                _text(guard), "condition", [self._add_guard(guard)] if self._program.checks_guards else []
            )
        for asserted in map(self._owned, self._program.asserts):
            for source, size in self._sizes.items():
                if (derived := Derived.of(source, size.expr)) and (
                    root := min(size.expr.symbols)
                ) in asserted.symbols:
                    asserted = derived.eliminated(asserted, root)
            if asserted.symbols <= self._sizes.keys():
                self._add_guard(asserted, runtime_assert=True)

    def _add_guard(self, condition: Expr, runtime_assert: bool = False) -> int:
        expression = self._rows.expr(condition)
        return self._event(
            guard=pb.Guard(expression=expression, status=pb.Guard.LIVE, runtime_assert=runtime_assert)
        )


def _sizes(argument: Argument) -> Iterator[tuple[str, Size]]:
    for dimension, size in enumerate(argument.sizes):
        yield sources.size(argument.source, dimension) if argument.is_tensor else argument.source, size


def _text(expr: Expr) -> str:
    return show(expr, limit=_WHOLE_TEXT)
