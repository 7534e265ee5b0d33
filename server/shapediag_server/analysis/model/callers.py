"""Which inputs of a compile the user's own call can get at, and by what names."""

from __future__ import annotations

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.torchtext import frames, sources


def passed_as(compiled: Compile, tensor: str) -> str | None:
    """How the call spells a source. Empty if it has no name there; None if the call does not pass it."""
    if not _is_called_by_user(compiled):
        return None
    arguments = compiled.row.arguments
    for source, name in arguments.items():
        if tensor == source or tensor.startswith((f"{source}[", f"{source}.")):
            return name and name + sources.spell(tensor.removeprefix(source))
    # Older traces and logs do not hold the arguments.
    may_be_argument = sources.is_local(tensor) and not sources.is_model_state(tensor)
    return "" if may_be_argument and not arguments and not compiled.is_resumed else None


def _is_called_by_user(compiled: Compile) -> bool:
    """And not by a library, or by other compiled code, in which torch forbids a mark."""
    trace, caller = compiled.trace, compiled.row.caller
    line = places.innermost(trace, caller)
    if line is None:
        return True
    outer = trace.view(_compiled_functions)
    return not line.library and not any(
        outer.get((frame.file, frames.function_name(frame.function)), compiled.id) < compiled.id
        for frame in trace.stack(caller)
    )


def _compiled_functions(trace: Trace) -> dict[tuple[int, str], int]:
    """The first compile of each, by its file and its name."""
    return {
        (trace.frame(each.row.definition).file, each.function): each.id
        for each in reversed(compiles(trace))
        if each.row.entry == "compile" and each.row.definition
    }
