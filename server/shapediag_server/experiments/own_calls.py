"""Pairs the calls that the program itself makes in two runs."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from shapediag_proto.v1 import experiment_pb2 as pb


class CallPair(NamedTuple):
    """One of the program's own calls, by its position in each run."""

    reference: int
    own: int


@dataclass
class Pairing:
    # Calls that were given the same sizes.
    alike: list[CallPair] = field(default_factory=list)
    # Calls of the reference that now have other sizes, with the call in their place.
    resized: list[CallPair] = field(default_factory=list)
    # Calls of the reference that are gone.
    dropped: list[int] = field(default_factory=list)


def paired(reference: pb.Observation, own: pb.Observation, added: Collection[int] = ()) -> Pairing:
    """`added` are the positions of own calls that are known to be new."""
    found = Pairing()
    sites = {each.key for each in own.sites}
    for process, site in dict.fromkeys(
        (call.process, call.site) for call in reference.calls if call.site in sites
    ):
        ours, theirs = _positions(reference, process, site), _positions(own, process, site)
        theirs = [at for at in theirs if at not in added]
        if any(run.counted_calls > len(run.calls) for run in (reference, own)):
            # Both lists are cut, and need not be at the same call.
            ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
        for left, right in _aligned(reference, ours, own, theirs):
            old = reference.calls[left]
            if right is None:
                found.dropped += [] if own.stopped_early else [left]
                continue
            new = own.calls[right]
            pair = CallPair(left, right)
            if _shapes(old) != _shapes(new):
                found.resized.append(pair)
            elif old.saved and new.saved:
                found.alike.append(pair)
    found.alike.sort(key=lambda each: each.reference)
    return found


def is_padded(old: pb.ObservedCall, new: pb.ObservedCall) -> bool:
    before, after = _shapes(old), _shapes(new)
    if list(map(len, before)) != list(map(len, after)):
        return False
    return all(
        a <= b for left, right in zip(before, after, strict=True) for a, b in zip(left, right, strict=True)
    )


def counterpart(call: pb.ObservedCall, own: pb.Observation) -> int | None:
    """The kept call of the other run that is most like it."""
    kept = [(at, each) for at, each in enumerate(own.calls) if each.site == call.site and each.kept]
    kept = [(at, each) for at, each in kept if each.process == call.process] or kept
    likeness = [
        (each.form == call.form, len(each.leaves) == len(call.leaves), _shapes(each) == _shapes(call), -at)
        for at, each in kept
    ]
    if not likeness:
        return None
    same_form, _, _, at = max(likeness)
    # The form changes when an argument does, but then it does so in every call.
    forms = {each.form for _, each in kept}
    return -at if same_form or len(forms) == 1 else None


def _positions(run: pb.Observation, process: str, site: str) -> list[int]:
    made = ((at, call) for at, call in enumerate(run.calls) if not (call.is_example or call.raised))
    return [at for at, call in made if (call.process, call.site) == (process, site)]


def in_first_process(run: pb.Observation) -> list[int]:
    """The positions of the calls to make others from. Asking a child costs a run, so one stands for its like."""
    first = {(call.site, call.form): call.process for call in reversed(run.calls)}
    return [at for at, call in enumerate(run.calls) if first[call.site, call.form] == call.process]


def _shapes(call: pb.ObservedCall) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(each.sizes) for each in call.leaves if each.kind != "int" and each.sizes)


def _aligned(
    reference: pb.Observation, ours: list[int], own: pb.Observation, theirs: list[int]
) -> Iterator[tuple[int, int | None]]:
    """One for one if there are as many. Else calls were added, as for a warm-up, or dropped."""
    if len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
        return
    old, new = (
        [_shapes(reference.calls[each]) for each in ours],
        [_shapes(own.calls[each]) for each in theirs],
    )
    for _, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        partners = iter(theirs[new_start:new_end])
        yield from ((each, next(partners, None)) for each in ours[start:end])
