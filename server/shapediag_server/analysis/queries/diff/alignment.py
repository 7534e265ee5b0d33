"""Which function and which input of one run is which of another, and their conditions in common terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shapediag_proto.arguments import parse_argument
from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import diff_pb2 as pb
from shapediag_proto.v1.sizes_pb2 import Argument
from shapediag_server.analysis.queries import QueryError
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.symbolic.solving import Point

_Function = pb.BaselineFunction


@dataclass
class Region:
    """The calls that one graph accepts. Its variables are named for the inputs that both runs have."""

    position: int
    variant: int
    # By the input's name in the new run.
    recorded: dict[str, tuple[int, ...]]
    # Each condition, with its text in the graph's own run.
    conditions: dict[Expr, str]
    # Conditions on anything else: a stride, or an input that only this run has.
    foreign: dict[str, str]

    @property
    def signature(self) -> set[tuple[str, int]]:
        return {(name, len(sizes)) for name, sizes in self.recorded.items()}

    @property
    def point(self) -> Point:
        return {
            _variable(name, i): size for name, sizes in self.recorded.items() for i, size in enumerate(sizes)
        }

    def call(self, point: Point) -> list[Argument]:
        return [
            Argument(name=name, sizes=[point[_variable(name, i)] for i in range(len(sizes))])
            for name, sizes in self.recorded.items()
        ]


def _variable(name: str, index: int) -> str:
    return f"{name}#{index}"


def pair_functions(
    old: Sequence[_Function], new: Sequence[_Function]
) -> list[tuple[_Function | None, _Function | None]]:
    """By name; and a function that was renamed by its turn, if its inputs have the same ranks."""
    by_name, kept = {each.name: each for each in old}, {each.name for each in new}
    gone = [each for each in old if each.name not in kept]
    pairs: list[tuple[_Function | None, _Function | None]] = []
    for each in new:
        partner = by_name.get(each.name)
        if partner is None:
            alike = (one for one in gone if _outline(one) == _outline(each))
            if (partner := next(alike, None)) is not None:
                gone.remove(partner)
        pairs.append((partner, each))
    return pairs + [(each, None) for each in gone]


def _outline(function: _Function) -> tuple[bool, list[int]]:
    return function.after_graph_break, sorted(map(len, _inputs(function).values()))


def _inputs(function: _Function) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    for argument in (parse_argument(text) for graph in function.graphs for text in graph.inputs):
        found.setdefault(argument.name, tuple(argument.sizes))
    return found


def pair_inputs(old: _Function, new: _Function) -> dict[str, str]:
    """The new name of each old input that is still there."""
    before, after = _inputs(old), _inputs(new)
    by_name = {name: name for name in before if name in after}
    for same in (lambda a, b: a == b, lambda a, b: len(a) == len(b)):
        for name in (each for each in before if each not in by_name):
            free = (
                each for each in after if each not in by_name.values() and same(before[name], after[each])
            )
            if (partner := next(free, None)) is not None:
                by_name[name] = partner
    if list(map(len, before.values())) != list(map(len, after.values())):
        return by_name
    # A new name may be one that another input had. Inputs are used in the same order after a rename.
    by_order = dict(zip(before, after, strict=True))
    choices = [by_name, by_order] if before.keys() == after.keys() else [by_order, by_name]
    return max(choices, key=lambda pairs: sum(before[name] == after[pairs[name]] for name in pairs))


def regions(function: _Function, shared: dict[str, str]) -> list[Region]:
    """`shared` gives the common name of each input that both runs have."""
    return [_region(position, graph, shared) for position, graph in enumerate(function.graphs)]


def _region(position: int, graph: pb.BaselineGraph, shared: dict[str, str]) -> Region:
    inputs = [each for each in map(parse_argument, graph.inputs) if each.name in shared]
    region = Region(
        position, graph.variant, {shared[each.name]: tuple(each.sizes) for each in inputs}, {}, {}
    )
    renamed: dict[str, Expr] = {}
    for each in inputs:
        renamed[_parsed(each.name).atom] = Expr.symbol(_variable(shared[each.name], 0))
        for index in range(len(each.sizes)):
            renamed[_parsed(f"{each.name}.shape[{index}]").atom] = Expr.symbol(
                _variable(shared[each.name], index)
            )
    conditions = {text: _parsed(text) for text in graph.accepts}
    # What is required of an input that only this run has is also required of any that must equal it.
    for expr in conditions.values():
        if expr.op == "Eq" and len(expr.args) == 2 and all(side.op == "Symbol" for side in expr.args):
            for own, other in (expr.args, expr.args[::-1]):
                if own.atom not in renamed and other.atom in renamed:
                    renamed[own.atom] = renamed[other.atom]
    for text, expr in conditions.items():
        if expr.symbols <= renamed.keys():
            region.conditions.setdefault(expr.substitute(renamed), text)
        elif not expr.symbols.isdisjoint(renamed) and not _only_defines(expr, renamed):
            region.foreign[_outline_of(expr, renamed)] = text
    return region


def _only_defines(expr: Expr, renamed: dict[str, Expr]) -> bool:
    """Whether it merely says what size an input must have that the other run lacks."""
    left = expr.args[0] if expr.op == "Eq" else expr
    return left.op == "Symbol" and left.atom not in renamed and "(" not in left.atom


def _outline_of(expr: Expr, renamed: dict[str, Expr]) -> str:
    return repr(
        [
            (node.op, renamed[node.atom].atom if node.atom in renamed else node.atom.rpartition(".")[2])
            for node in expr.walk()
        ]
    )


def _parsed(text: str) -> Expr:
    try:
        return parse(text)
    except ParseError as error:
        raise QueryError(f"the baseline cannot be read: {error}") from None
