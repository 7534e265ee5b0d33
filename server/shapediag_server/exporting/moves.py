"""Finds by calls in eager mode which sizes are free, and which must move together."""

from __future__ import annotations

import itertools
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.spaces import Dimension, Sizes, is_mask

# Sizes that are never parted: one axis of the same tensor in each layer of a cache.
Unit = tuple[Dimension, ...]
# How far each unit goes in one step.
Move = dict[Unit, int]

_MOST_SUBSETS, _MOST_APART = 48, 4
# For the search among sizes that never varied, of which most are fixed by the weights.
_SECONDS_FOR_GUESSES = 30
# A call that takes longer is made smaller, down to this size, since hundreds more are made from it.
_SLOW_SECONDS, _LEAST_SHRUNK = 0.05, 64


class MoveFinder:
    def __init__(
        self, seen: Sequence[Sizes], leaves: Sequence[pb.FormLeaf], probe: Callable[[Sizes], pb.ExportReply]
    ) -> None:
        """`seen` are the sizes of the program's own calls, and others are made from the first."""
        self._ints = {each.name for each in leaves if each.dtype == "int"}
        self._unread = {each.name for each in leaves if each.is_unread}
        # Their sizes go along with others where they can, since eager mode often does not insist on them.
        self._passive = self._unread | {each.name for each in leaves if is_mask(each)}
        self.base, self._probe = dict(seen[0]), probe
        # By how much `base` has been made smaller.
        self.shrunk_by = dict.fromkeys(self.base, 0)
        groups = defaultdict(list)
        for key in self.base:
            groups[_pattern(key[0], self.base), key[1], tuple(each[key] for each in seen)].append(key)
        self._seen = {tuple(keys): values for (_, _, values), keys in groups.items()}
        self._ranks = {leaf: axis + 1 for leaf, axis in sorted(self.base)}
        # The units that have a move, and those among them that no other move may take along.
        self._moving: set[Unit] = set()
        self._taken: set[Unit] = set()
        self._deadline = time.monotonic() + _SECONDS_FOR_GUESSES

    def moves(self) -> list[tuple[Unit, Move]]:
        """Each with a unit that no other has. `base` is then a call that eager mode accepts."""
        found: list[tuple[Unit, Move]] = []
        roots = [each for each in self._seen if self._varies(each) or each[0][0] not in self._ints]
        roots.sort(
            key=lambda each: (
                self._is_passive([each]),
                each[0][1] > 0,
                not self._varies(each),
                self._size(each),
            )
        )
        for root in (each for each in roots if self._varies(each) or each[0][0] not in self._unread):
            if root not in self._moving and (move := self._first_move(root)):
                for part in self._split(move):
                    if new := [each for each in part if each not in self._moving]:
                        own = min(
                            new, key=lambda each: (part[each], self._size(each), self._is_passive([each]))
                        )
                        found.append((own, part))
                        self._taken.update(each for each in new if self._seen[each] == self._seen[own])
                        self._moving.update(part)
                        self._shrink(part)
        return found

    def _shrink(self, move: Move) -> None:
        """Halve its sizes in `base`, for as long as calls are slow and eager mode accepts that."""
        while self._probe(self.base).seconds > _SLOW_SECONDS:
            size = min(self._size(each) // move[each] for each in move)
            if size <= (least := _LEAST_SHRUNK if any(each[0][1] for each in move) else 2):
                return
            # Strided layers treat sizes alike that are a multiple of 32 apart.
            steps = (
                min(size // 2, size - least) // grain * grain for grain in (32, abs(self._step(move)) or 1, 1)
            )
            if not (step := next((each for each in steps if each > 0 and self._holds(move, -each)), 0)):
                return
            smaller = self._moved(move, -step)
            self.shrunk_by = {
                key: each + self.base[key] - smaller[key] for key, each in self.shrunk_by.items()
            }
            self.base = smaller

    def _size(self, unit: Unit) -> int:
        return self.base[unit[0]]

    def _is_passive(self, units: Iterable[Unit]) -> bool:
        return all(each[0][0] in self._passive for each in units)

    def _varies(self, unit: Unit) -> bool:
        return len(set(self._seen[unit])) > 1

    def _moved(self, move: Move, step: int) -> dict[Dimension, int]:
        return self.base | {
            key: self.base[key] + factor * step for unit, factor in move.items() for key in unit
        }

    def _holds(self, move: Move, step: int) -> bool:
        """Not at a size of 1, which would broadcast."""
        sizes = self._moved(move, step)
        is_possible = bool(step) and all(sizes[unit[0]] > 1 for unit in move)
        return is_possible and self._probe(sizes).status == pb.ExportReply.PASSED

    def _step(self, move: Move, is_brief: bool = False) -> int:
        """One of two steps that eager mode accepts, or 0. A single one may fit by chance."""
        root = min(move, key=lambda each: self._size(each) // move[each])
        size, seen = (
            self._size(root) // move[root],
            [(each - self._size(root)) // move[root] for each in self._seen[root]],
        )
        firsts = [1 + (not size), size] if is_brief else [1 + (not size), size, *seen[1:3], -1, -(size // 2)]
        for step in (each for each in dict.fromkeys(firsts) if self._holds(move, each)):
            others = (2 * step, -step, 3 * step, step + 1, step // 2, *seen)
            if any(each != step and self._holds(move, each) for each in dict.fromkeys(others)):
                return step
        return 0

    def _first_move(self, root: Unit) -> Move | None:
        tried = []
        for move, is_guess in self._candidates(root):
            if move not in tried and (
                not is_guess
                or self._varies(root)
                or self._size(root) < 2
                or time.monotonic() < self._deadline
            ):
                tried.append(move)
                if step := self._step(move, is_guess):
                    if any(self._size(each) < 2 for each in move):
                        # From here on nothing broadcasts along it.
                        self.base = self._moved(
                            move, next(each for each in (4, 2, step) if self._holds(move, each))
                        )
                    return move
        return None

    def _candidates(self, root: Unit) -> Iterator[tuple[Move, bool]]:
        """The likeliest first, each with whether it is a mere guess."""
        free = [each for each in self._seen if each not in self._moving]
        free = [
            each
            for each in free
            if each[0][0] not in self._ints or self._varies(each) or self._size(each) > 1
        ]
        equal = [each for each in free if self._seen[each] == self._seen[root]]
        groups = [*self._alike(root, equal), [root]]
        # Together first, since a size can often move alone where the others broadcast or are cut to fit.
        yield from ((dict.fromkeys(each, 1), False) for each in groups)
        scaled = self._in_proportion(root)
        for group in self._alike(root, scaled):
            yield _primitive({each: scaled[each] for each in group}), False
        by_leaf = defaultdict(list)
        for each in (each for each in equal if each[0][0] != root[0][0]):
            by_leaf[each[0][0]].append(each)
        subsets = itertools.islice(
            itertools.product(*([*each, None] for each in by_leaf.values())), _MOST_SUBSETS
        )
        yield from ((dict.fromkeys([root, *filter(None, each)], 1), True) for each in subsets)
        for group, (followers, factor) in itertools.product(groups, self._followers(root)):
            yield dict.fromkeys(group, 1) | dict.fromkeys(followers, factor), True

    def _alike(self, root: Unit, units: Collection[Unit]) -> list[list[Unit]]:
        """Those on the same axis, those as far from the last axis, and all."""

        def from_end(unit: Unit) -> int:
            return unit[0][1] - self._ranks[unit[0][0]]

        return [
            [each for each in units if each[0][1] == root[0][1]],
            [each for each in units if from_end(each) == from_end(root)],
            list(units),
        ]

    def _in_proportion(self, root: Unit) -> Move:
        """The units that changed along with it in the program's calls; or, if it never did, its multiples."""
        others = [each for each in self._seen if each not in self._taken]
        if not self._varies(root):
            size = max(self._size(root), 1)
            fitting = (each for each in others if not self._varies(each) and each not in self._moving)
            return {
                each: self._size(each) // size
                for each in fitting
                if self._size(each) % size == 0 and self._size(each) and size > 1
            } | {root: 1}
        changes = {each: [size - self._seen[each][0] for size in self._seen[each]] for each in others}
        at = next(at for at, change in enumerate(changes[root]) if change)
        return {
            unit: abs(own[at])
            for unit, own in changes.items()
            if own[at] * changes[root][at] > 0
            and all(a * changes[root][at] == b * own[at] for a, b in zip(own, changes[root], strict=True))
        }

    def _followers(self, root: Unit) -> Iterator[tuple[list[Unit], int]]:
        """Sizes of other inputs that may be a sum or a multiple of this one."""
        nothing_varies = not any(map(self._varies, self._seen))
        others = [
            each
            for each in self._seen
            if each not in self._taken
            and each[0][0] != root[0][0]
            and self._seen[each] != self._seen[root]
            and (self._varies(each) or each in self._moving or nothing_varies)
        ]
        for unit in sorted(others, key=lambda each: each not in self._moving):
            equal = [each for each in others if self._seen[each] == self._seen[unit]]
            ratio = self._size(unit) // self._size(root) if self._size(root) > 1 else 1
            yield from itertools.product([equal, [unit]], dict.fromkeys([1, ratio or 1]))

    def _split(self, move: Move) -> list[Move]:
        """Sizes that were equal by chance come apart."""
        units, step = list(move), self._step(move)
        # A reshape with -1 lets a size move alone by some steps, and not by all.
        steps = [each * step for each in (1, 2, 3, 5) if len(move) > 1 and self._holds(move, each * step)]
        subsets: Iterable[tuple[Unit, ...]] = (
            each for count in range(1, len(units) // 2 + 1) for each in itertools.combinations(units, count)
        )
        for subset in itertools.islice(subsets, _MOST_SUBSETS):
            one, other = (
                {each: move[each] for each in units if (each in subset) == side} for side in (True, False)
            )
            if self._is_passive(one) or self._is_passive(other):
                continue
            if steps and all(self._holds(part, each) for each in steps for part in (one, other)):
                return [*self._split(_primitive(one)), *self._split(_primitive(other))]
        return [move]


def _primitive(move: Move) -> Move:
    divisor = math.gcd(*move.values())
    return {unit: factor // divisor for unit, factor in move.items()}


def _pattern(leaf: str, every: Mapping[Dimension, int]) -> str:
    """The entries of a short list of tensors stay apart. Those of a list of layers do not."""
    general = re.sub(r"\[\d+\]", "[*]", leaf)
    siblings = {name for name, _ in every if re.sub(r"\[\d+\]", "[*]", name) == general}
    return general if len(siblings) > _MOST_APART or re.search(r"\..*\[\*\]|\[\*\]\[\*\]", general) else leaf
