"""Guards on a dict whose key is a string that sizes were formatted into. That specialized those sizes."""

from __future__ import annotations

from shapediag_server.analysis.model.constructs import construct_of
from shapediag_server.analysis.model.recompiles.guard_failures import Miss
from shapediag_server.analysis.model.specializations import Specialization, specializations
from shapediag_server.torchtext import reasons, sources


def specialization_behind(miss: Miss, guard: str) -> Specialization | None:
    """A formatted size of the cached graph, if every number in one of the guard's keys is the value of such a size."""
    # The dict's length changes with its keys.
    keys = sources.numbers_in_keys(
        " ".join(each.text for each in miss.checks) if reasons.is_on_length(guard) else guard
    )
    if not keys or not miss.cached.has_guards:
        return None
    trace = miss.cached.trace
    formatted = [
        each
        for each in specializations(miss.cached.env)
        if construct_of(trace, each.root).mechanism == "f_string"
    ]
    values = {each.value.as_int for each in formatted}
    return formatted[0] if any(each <= values for each in keys) else None
