"""Exports that torch itself tried again, in another way, within one call of the user's."""

from __future__ import annotations

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.export.exports import input_sizes


def attempts(compiled: Compile) -> list[Compile]:
    """Those of the call that this compile belongs to, in order."""
    return compiled.trace.view(_by_compile).get(compiled.id, [compiled])


def is_static_in_the_end(compiled: Compile) -> bool:
    """Whether a size that was dynamic in this attempt is a constant in the last one, which succeeded."""
    sizes = input_sizes(attempts(compiled)[-1])
    return any(source in sizes and not sizes[source].symbols for source in compiled.symbol_of)


def _by_compile(trace: Trace) -> dict[int, list[Compile]]:
    found: dict[int, list[Compile]] = {}
    call: list[Compile] = []
    for each in (each for each in compiles(trace) if each.row.retried_by):
        if not call or call[-1].end.outcome != "error" or _started(call[-1]) != _started(each):
            call = []
        call.append(each)
        found[each.id] = call
    return found


def _started(compiled: Compile) -> tuple[object, ...]:
    return compiled.row.retried_by, compiled.row.caller, compiled.row.definition
