"""The span in the source of the instruction that a frame, or Dynamo, is at."""

from __future__ import annotations

import functools
import itertools
import sys
import types
from typing import Any

from shapediag_server.probe.inspection.frames import Site, columns
from shapediag_server.probe.inspection.owners import is_users

if sys.version_info < (3, 11):
    from shapediag_server.probe.inspection.spans_without_columns import span_at


def site_of(frame: types.FrameType, line: int | None = None, offset: int | None = None) -> Site:
    code = frame.f_code
    offset = frame.f_lasti if offset is None else offset
    try:
        span = _columns_at(code, offset) if is_users(code.co_filename) else ()
    except TypeError:
        # Dynamo may put a dict among the constants of the code that it writes, which then has no hash.
        span = _columns_at.__wrapped__(code, offset)
    return Site(code.co_filename, line or frame.f_lineno or 0, code.co_name, *span)


@functools.lru_cache(maxsize=1024)
def _columns_at(code: types.CodeType, offset: int) -> tuple[int, int, int]:
    if sys.version_info < (3, 11):
        return columns(*span_at(code, offset) or (0, 0, 0, 0))
    return (
        columns(*next(itertools.islice(code.co_positions(), offset // 2, None))) if offset >= 0 else (0, 0, 0)
    )


def span_of(instruction: Any, code: types.CodeType) -> Any:
    """The dis.Positions of one of Dynamo's instructions, if it has any."""
    if sys.version_info < (3, 11):
        return span_at(code, instruction.offset) if is_users(code.co_filename) else None
    return instruction.positions
