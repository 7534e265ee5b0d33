"""Comparing conditions by trying small values. It can refute; what it fails to refute is only probable."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import holds
from shapediag_server.symbolic.evaluation import Number

_SMALL = (-3, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 33)
_MAX_SAMPLES = 1500
_MAX_WORK = 200_000


def samples(*conditions: Expr) -> Iterator[dict[str, Number]]:
    """Small numbers, and the conditions' own constants with their neighbours."""
    symbols = sorted({name for condition in conditions for name in condition.symbols})
    nodes = [node for condition in conditions for node in condition.walk()]
    constants = {abs(node.as_int) for node in nodes if node.as_int is not None}
    near = {factor * value + step for value in constants for factor in (1, 2) for step in (-1, 0, 1)}
    values = sorted({*_SMALL, *near})
    budget = max(min(_MAX_SAMPLES, _MAX_WORK // max(len(nodes), 1)), 1)
    if len(values) ** len(symbols) <= budget:
        for choice in itertools.product(values, repeat=len(symbols)):
            yield dict(zip(symbols, choice, strict=True))
    else:
        generator = random.Random(0)
        for _ in range(budget):
            yield {name: generator.choice(values) for name in symbols}


def agree(first: Expr, second: Expr) -> bool:
    """Whether two conditions seem to say the same."""
    if first is second or first.symbols != second.symbols:
        return first is second
    answers = [(holds(first, values), holds(second, values)) for values in samples(first, second)]
    decided = [pair for pair in answers if None not in pair]
    return bool(decided) and all(left == right for left, right in decided)


def settled_by(question: Expr, facts: list[Expr]) -> bool | None:
    """The answer that the facts seem to force, if they do."""
    answers = [
        holds(question, values)
        for values in samples(question, *facts)
        if all(holds(fact, values) for fact in facts)
    ]
    return answers[0] if len(answers) >= 5 and len(set(answers)) == 1 else None
