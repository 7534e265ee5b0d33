"""Which requests the program itself refuses, by the line that raises. This is told, and no proof rests on it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapediag_server.cover.exploration import Exploration
from shapediag_server.cover.routes import union
from shapediag_server.cover.samples import Sample
from shapediag_server.cover.space import between, disjunction


class Refusal(NamedTuple):
    first: Sample
    mask: int
    # "all" of the requests that raise there, those that are "likely" to, or "some" that did.
    extent: str


def refusals(explored: Exploration) -> Iterator[Refusal]:
    space, groups = explored.space, defaultdict[object, list[Sample]](list)
    for each in explored.shared.refused.values():
        groups[each.ending].append(each)
    for ending, samples in groups.items():
        proved = union(each.region.mask for each in explored.refusals if each.samples[0].ending == ending)
        mask, extent = proved | space.mask_of(each.point for each in samples), "all"
        if not (proved and mask == proved) and len(explored.tried) < space.total:
            likely = _alike(explored, samples)
            mask, extent = (likely, "likely") if likely else (mask, "some")
        yield Refusal(min(samples, key=lambda each: each.point), mask, extent)


def shown_as_refused(explored: Exploration) -> int:
    """The requests in whole refused regions. Single samples are left out, to keep the regions readable."""
    known = (each.mask for each in refusals(explored) if each.extent != "some")
    return union([*known, *(each.region.mask for each in explored.refusals)])


def _alike(explored: Exploration, samples: Sequence[Sample]) -> int:
    """The stretches of one parameter that hold them all, and no request that was served."""
    space, found = explored.space, []
    for at, symbol in enumerate(space.symbols):
        served, own = {each[at] for each in explored.served}, {each.point[at] for each in samples}
        if served and not served & own:
            groups = itertools.groupby(sorted(served | own), own.__contains__)
            runs = [list(run) for is_own, run in groups if is_own]
            found.append((len(runs), space.mask(disjunction(between(symbol, r[0], r[-1]) for r in runs))))
    return min(found, default=(0, 0))[1]
