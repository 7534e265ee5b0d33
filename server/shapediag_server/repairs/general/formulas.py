"""Finds the simplest expression in other sizes that gives a number each time that it was seen."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence

_MOST_STEP, _MOST_NAMES = 64, 24
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "*": operator.mul,
    "+": operator.add,
    "-": operator.sub,
    "//": lambda a, b: a // b if b else -1,
}
# A number, and the sizes that were in scope by their code.
Seen = Sequence[tuple[int, Mapping[str, int]]]


def in_scope(seen: Seen, allows: Callable[[str], bool] = lambda name: True) -> str:
    """Empty if there is none. Few samples fit too much, so longer expressions need more different ones."""
    names = (
        [name for name in seen[0][1] if allows(name) and all(name in scope for _, scope in seen)]
        if seen
        else []
    )
    wanted, columns = tuple(number for number, _ in seen), dict[tuple[int, ...], str]()
    # A tensor's size is symbolic more surely than a variable is.
    for name in sorted(names, key=lambda each: ".shape[" not in each):
        columns.setdefault(tuple(scope[name] for _, scope in seen), name)
    if wanted in columns or len(set(wanted)) < 3:
        return columns.get(wanted, "")
    some = list(columns.items())[:_MOST_NAMES]
    for (sign, apply), (left, a), (right, b) in itertools.product(_OPERATORS.items(), some, some):
        if tuple(map(apply, left, right)) == wanted:
            return f"{a} {sign} {b}"
    for column, name in some:
        samples = dict(zip(column, wanted, strict=True))
        if tuple(map(samples.get, column)) == wanted and (found := in_one_size(samples, name)):
            return found
    return ""


def in_one_size(samples: Mapping[int, int], size: str) -> str:
    """`samples` has the number for each value of `size`. Empty if there is none."""
    if len(samples) < 3:
        return ""
    least, most = min(samples.values()), max(samples.values())
    for step, factor, offset in _shapes():
        steps = {n: factor * ((n + offset) // step) for n in samples}
        for constant in sorted({real - steps[n] for n, real in samples.items()}, key=abs)[:2]:
            text = (f"({size} + {offset})" if offset else size) + f" // {step}" * (step > 1)
            text += f" * {factor}" * (factor > 1) + f" {'+' if constant > 0 else '-'} {abs(constant)}" * bool(
                constant
            )
            if all(steps[n] + constant == real for n, real in samples.items()):
                return text
            for name, limit, choose in (("min", most, min), ("max", least, max)):
                if all(choose(steps[n] + constant, limit) == real for n, real in samples.items()):
                    return f"torch.sym_{name}({text}, {limit})"
    return ""


def _shapes() -> Iterator[tuple[int, int, int]]:
    """Step, factor and offset of factor * ((size + offset) // step)."""
    pairs = itertools.product(range(1, _MOST_STEP + 1), repeat=2)
    for step, factor in sorted(pairs, key=lambda each: (each[1] not in (1, each[0]), sum(each))):
        if factor in (1, step) or step <= 4:
            yield from ((step, factor, offset) for offset in range(step))
