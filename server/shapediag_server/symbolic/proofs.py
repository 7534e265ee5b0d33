"""Short questions about all values of some symbols. Each answer is proved, or says that it is not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic.operators import expanded, operator_of
from shapediag_server.symbolic.solving import Solver, Undecided, conjunction, fails, passes, relation
from shapediag_server.symbolic.solving.intervals import narrowed
from shapediag_server.symbolic.solving.logic import is_opaque
from shapediag_server.torchtext.symbols import is_float

SECONDS = 1.0
# A value read from a tensor may be any int64, and torch compares with the largest of them.
_LIMIT = 2**63
_MAX_WORK = 200_000


class Search(NamedTuple):
    value: int | None
    # With a value, that none is smaller. Without one, that there is none.
    proved: bool


class Progression(NamedTuple):
    first: int
    # None if it has no end.
    last: int | None
    step: int


def equivalent(first: Expr, second: Expr, given: Sequence[Expr] = ()) -> bool:
    """Whether they are proved to agree wherever `given` holds and both are defined."""
    if first.symbols != second.symbols or is_opaque(first) or is_opaque(second):
        return False
    first, second = _canonical(first), _canonical(second)
    return first is second or _impossible(Solver(SECONDS, _LIMIT), [*given, Expr("Ne", (first, second))])


def decide(question: Expr, given: Sequence[Expr]) -> bool | None:
    """The answer that `given` forces. None if it forces none, contradicts itself, or nothing is proved."""
    solver = Solver(SECONDS, _LIMIT)
    question, given = _canonical(question), [_canonical(each) for each in given]
    try:
        example = solver.find(given, dict.fromkeys(question.symbols, 2))
    except Undecided:
        return None
    if example is None or (answer := passes(question, example)) is None:
        return None
    claim = question if answer else Expr("Not", (question,))
    return answer if _impossible(solver, [*given, fails(claim)]) else None


def least(symbol: str, conditions: Sequence[Expr]) -> Search:
    """The smallest value of the symbol that was found to satisfy the conditions."""
    return _least(Solver(SECONDS, _LIMIT), symbol, conditions)


def progression(symbol: str, conditions: Sequence[Expr]) -> Progression | None:
    """Given only if the values that satisfy the conditions are proved to be these."""
    if any(each.symbols - {symbol} for each in conditions):
        return None
    solver, variable = Solver(SECONDS, _LIMIT), Expr.symbol(symbol)
    first, proved = _least(solver, symbol, conditions)
    if first is None or not proved:
        return None
    second, proved = _least(solver, symbol, [relation("Gt", variable, first), *conditions])
    if second is None or not proved:
        return Progression(first, first, 1) if proved else None
    step = second - first
    on_step = relation("Eq", relation("PythonMod", variable, step), first % step)
    if not _impossible(solver, [*conditions, fails(on_step)]):
        return None
    refused = [relation("Gt", variable, second), on_step, fails(conjunction(conditions))]
    gap, proved = _least(solver, symbol, refused)
    if not proved:
        return None
    if gap is None:
        return Progression(first, None, step)
    ends_there = _impossible(solver, [relation("Gt", variable, gap), *conditions])
    return Progression(first, gap - step, step) if ends_there else None


def _impossible(solver: Solver, conditions: Sequence[Expr]) -> bool:
    try:
        return solver.find(conditions, {}) is None
    except Undecided:
        return False


def _least(solver: Solver, symbol: str, conditions: Sequence[Expr]) -> Search:
    if is_float(symbol):
        return Search(None, _impossible(solver, conditions))
    variable = Expr.symbol(symbol)
    # The search needs the symbol among its variables, even if no condition names it.
    conditions = [relation("Ge", variable, -_LIMIT), *conditions]
    bound, best = solver.least(variable, conditions, {})
    if best is None:
        return Search(None, True) if _impossible(solver, conditions) else _exhaustively(symbol, conditions)
    if passes(conjunction(conditions), best) is not True:
        return Search(None, False)
    return Search(best[symbol], best[symbol] == bound)


def _exhaustively(symbol: str, conditions: Sequence[Expr]) -> Search:
    """z3 knows little of floats, but trying every value of a bounded range is a proof too."""
    box = {symbol: (-_LIMIT, _LIMIT)}
    for each in conditions:
        box[symbol] = narrowed(each, symbol, box)
    values, whole = range(box[symbol][0], box[symbol][1] + 1), conjunction(conditions)
    if whole.symbols != {symbol} or (values.stop - values.start) * whole.size > _MAX_WORK:
        return Search(None, False)
    verdicts = {value: passes(whole, {symbol: value}) for value in values}
    return Search(next((value for value in values if verdicts[value]), None), None not in verdicts.values())


def _canonical(expr: Expr) -> Expr:
    """With one name for each operator and one direction for each inequality, which often spares z3."""

    def combine(node: Expr, args: list[Expr]) -> Expr:
        operator = operator_of(node)
        if operator is None:
            return node
        if operator.mirror and operator.mirror < operator.name:
            return Expr(operator.mirror, tuple(reversed(args)))
        return Expr(operator.name, tuple(args))

    return expanded(expr).fold(combine)
