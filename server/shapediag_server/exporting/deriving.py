"""From the program's calls of one form to a space: its named sizes, their relations and their limits."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Collection, Iterator, Sequence

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.limits import choose_example, find_limits
from shapediag_server.exporting.moves import Move, MoveFinder, Unit
from shapediag_server.exporting.naming import name_for
from shapediag_server.exporting.session import Session
from shapediag_server.exporting.spaces import (
    Dimension,
    Linear,
    Sizes,
    Space,
    Variable,
    is_mask,
    other_call,
    sizes_of,
)

_MOST_SPACES = 8


def spaces_of(session: Session) -> Iterator[Space]:
    """A form has more than one if the program's calls differ in sizes that cannot be moved."""
    forms = session.calls.forms
    for position, form in enumerate(forms):
        names = [{leaf.name for leaf in each.leaves} for each in forms if each.module == form.module]
        left = list(range(len(form.calls)))
        for _ in range(_MOST_SPACES):
            yield (space := _derive(session, position, left, set.union(*names) - set.intersection(*names)))
            if not (left := sorted({*left} - {space.base, *(each.call for each in space.own)})):
                break
        else:
            session.calls.notes.append(
                f"{len(left)} of the program's calls have sizes that no program was made for"
            )


def _derive(session: Session, position: int, calls: Sequence[int], may_be_absent: Collection[str]) -> Space:
    """It holds at least one of those calls. A size that only leaves that `may_be_absent` have is tried at 0 too."""
    form = session.calls.forms[position]
    order = {each.name: at for at, each in enumerate(form.leaves)}
    seen = {
        at: dict(sorted(sizes_of(form.calls[at]).items(), key=lambda each: (order[each[0][0]], each[0][1])))
        for at in calls
    }
    base = min(calls, key=lambda at: (sum(size < 2 for size in seen[at].values()), sum(seen[at].values())))

    def probe(sizes: Sizes) -> pb.ExportReply:
        return session.probe(other_call(position, form, base, sizes), strictly=True)

    finder = MoveFinder([seen[base], *(seen[at] for at in calls if at != base)], form.leaves, probe)
    masks = {each.name for each in form.leaves if is_mask(each)}

    def first_of(root: Unit, move: Move) -> Dimension:
        """The size after which it is named."""
        equal = (
            unit[0]
            for unit in move
            if move[unit] == move[root] and finder.base[unit[0]] == finder.base[root[0]]
        )
        return min(equal, key=lambda key: (key[0] in masks, order[key[0]], key[1]))

    moves = sorted(finder.moves(), key=lambda each: (order[first_of(*each)[0]], first_of(*each)[1]))
    moves.sort(key=lambda each: all(unit[0][1] for unit in each[1]))
    free = {key for _, move in moves for unit in move for key in unit}
    variables, factors = dict[str, Variable](), {key: list[tuple[str, int]]() for key in finder.base}
    for root, move in moves:
        name = name_for(first_of(root, move), [key for unit in move for key in unit], form, free, variables)
        variables[name] = Variable(root[0], finder.base[root[0]] // move[root])
        for key, factor in ((key, factor) for unit, factor in move.items() for key in unit):
            factors[key].append((name, factor))
    sizes = {
        key: Linear(
            tuple(own), finder.base[key] - sum(factor * variables[name].example for name, factor in own)
        )
        for key, own in factors.items()
    }
    floats = {
        name: value
        for name, value in form.calls[base].floats.items()
        if all(form.calls[at].floats[name] == value for at in calls)
    }
    space = Space(position, form, base, sizes, variables, floats)
    whole = space.values_at({key: size + finder.shrunk_by[key] for key, size in finder.base.items()})
    _tie_masks(space, session)
    find_limits(space, session, may_be_absent)
    if whole and any(finder.shrunk_by.values()):
        # Code may take another path for small sizes, so the export is made at the program's own.
        space.small = space.example
        for name, each in space.variables.items():
            each.example = whole[name]
        choose_example(space, session)
    return space


def _tie_masks(space: Space, session: Session) -> None:
    """Eager mode often cuts or pads a mask that does not fit. It gets the size that the program always gave it."""
    masks = {each.name for each in space.form.leaves if is_mask(each)}

    def is_of_masks(name: str) -> bool:
        return all(key[0] in masks for key, each in space.sizes.items() if name in dict(each.factors))

    for name in list(filter(is_of_masks, space.variables)):
        own, mask = [dict(each.values) for each in space.own], space.variables[name].root
        others = [
            each
            for each in space.variables
            if not is_of_masks(each) and bool(space.variables[each].root[1]) == bool(mask[1])
        ]
        for count in (1, 2):
            sums = [
                some
                for some in itertools.combinations(others, count)
                if all(each[name] == sum(map(each.__getitem__, some)) for each in own)
            ]
            likeness = {
                some: (
                    space.variables[some[0]].root[1] == mask[1],
                    difflib.SequenceMatcher(None, space.variables[some[0]].root[0], mask[0]).ratio(),
                )
                for some in sums
            }
            best = [some for some in sums if likeness[some] == max(likeness.values())]
            if len(best) == 1 and _substitute(space, session, name, best[0]):
                break


def _substitute(space: Space, session: Session, name: str, terms: Sequence[str]) -> bool:
    example = space.example | {name: sum(space.variables[each].example for each in terms)}
    if session.probe(space.message(space.point(example))).status != pb.ExportReply.PASSED:
        return False
    for key, size in space.sizes.items():
        if factor := (factors := dict(size.factors)).pop(name, 0):
            factors |= {each: factors.get(each, 0) + factor for each in terms}
            space.sizes[key] = Linear(tuple(factors.items()), size.constant)
    del space.variables[name]
    return True
