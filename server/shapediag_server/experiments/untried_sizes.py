"""What a change may lose or alter at sizes that were too slow or too large to try."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments import wording
from shapediag_server.experiments.comparison import Comparison
from shapediag_server.experiments.files import Change
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.templates import Dimension, size_name

_UNRUN = (pb.Outcome.SKIPPED, pb.Outcome.UNTRIED)


def untried_losses(original: RunRecord, run: RunRecord, comparison: Comparison) -> Iterator[str]:
    """Eager mode may refuse them too, but nothing shows that."""
    for each in comparison.made:
        is_new = original.failed or each.variant.key not in comparison.refused_before
        if each.outcome.status in _UNRUN and each.variant.key in comparison.refused_now and is_new:
            yield f"its guards refuse {wording.call_text(each.call, each.variant)}, which could not be tried"
    tried = _tried(comparison)
    for call in (each for each in run.observation.calls if each.is_example and each.site in original.sites):
        before = {(each.leaf, each.dimension): each for each in original.sites[call.site].declared}
        for new in run.sites[call.site].declared:
            key = new.leaf, new.dimension
            if key not in before or not _is_narrower(new, before[key]):
                continue
            if not any(dimension == key and size > 1 and not _has(new, size) for dimension, size in tried):
                yield f"it declares fewer values of {size_name(call, key)}, and none of the others could be tried"


def untried_limits(changes: Sequence[Change], comparison: Comparison) -> Iterator[int]:
    """Those that the change drops, and beyond which some size could not be tried."""
    tried, wanted = _tried(comparison), {size for each in comparison.made for size in each.variant.sizes}
    for limit in (limit for each in changes for limit in each.dropped_limits):
        asked, reached = ({key for key, size in each if size > limit} for each in (wanted, tried))
        if asked - reached:
            yield limit


def _tried(comparison: Comparison) -> set[tuple[Dimension, int]]:
    judged = [each.variant for each in comparison.made if each.outcome.status not in _UNRUN]
    return {size for each in (*judged, *comparison.refused_by_eager) for size in each.sizes}


def _most(size: pb.DeclaredSize) -> float:
    return size.max if size.HasField("max") else math.inf


def _is_narrower(new: pb.DeclaredSize, old: pb.DeclaredSize) -> bool:
    return new.min > max(old.min, 2) or _most(new) < _most(old) or bool(old.multiple % new.multiple)


def _has(declared: pb.DeclaredSize, size: int) -> bool:
    return declared.min <= size <= _most(declared) and (size - declared.offset) % declared.multiple == 0
