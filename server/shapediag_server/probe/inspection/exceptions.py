"""An exception's causes, and the entries of its traceback."""

from __future__ import annotations

import types

from shapediag_server.probe.inspection.frames import is_rewritten
from shapediag_server.probe.inspection.owners import HIDDEN, owner
from shapediag_server.torchtext import paths

_MAX_CHAIN = 8
_MAX_FRAMES = 400


def chain_of(error: BaseException) -> list[BaseException]:
    """The exception and its causes. `raise ... from None` hides a cause only from the printout."""
    chain: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and len(chain) < _MAX_CHAIN and all(current is not each for each in chain):
        chain.append(current)
        inner = vars(current).get("inner_exception")
        current = inner if isinstance(inner, BaseException) else current.__cause__ or current.__context__
    return chain


def entries_of(error: BaseException) -> list[types.TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        code, callee = entry.tb_frame.f_code, entry.tb_next
        # Where Dynamo's rewritten function calls its graph, the line is not one that the user wrote.
        calls_graph = (
            callee and paths.runs_compiled_frames(callee.tb_frame.f_code.co_filename) and is_rewritten(code)
        )
        if owner(code.co_filename) != HIDDEN and not calls_graph:
            entries.append(entry)
        entry = callee
    return entries[-_MAX_FRAMES:]
