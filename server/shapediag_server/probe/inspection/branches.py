"""Whether the branch that a frame is about to take has a way that can only end in a raise."""

from __future__ import annotations

import dis
import functools
import itertools
import types

from shapediag_server.probe.inspection.frames import is_dynamo_step, outward
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.torchtext import frames

# Between a test's value and the jump on it. A call may be one of guard_or_false or bool.
_BEFORE_JUMP = frozenset(
    {"TO_BOOL", "UNARY_NOT", "EXTENDED_ARG", "COMPARE_OP", "PRECALL", "CALL", "CALL_FUNCTION"}
)
_LEAVES = ("RETURN_", "YIELD_", "FOR_ITER")
_MAX_INSTRUCTIONS = 400


def otherwise_raises(wrapper: types.FrameType) -> bool:
    """Of the code that asked the ShapeEnv, whether it runs or Dynamo is reading it."""
    for frame in outward(wrapper):
        if is_dynamo_step(frame.f_code):
            translator = frame.f_locals["self"]
            offset = translator.current_instruction.offset
            return offset is not None and _raises(translator.f_code, offset)
        if frames.runs_operator(frame.f_code.co_name):
            return False
        if is_users(frame.f_code.co_filename) or not frames.passes_question_on(
            frame.f_code.co_filename, frame.f_code.co_name
        ):
            return _raises(frame.f_code, frame.f_lasti)
    return False


@functools.lru_cache(maxsize=1024)
def _raises(code: types.CodeType, offset: int) -> bool:
    listing = list(dis.get_instructions(code))
    position = {each.offset: index for index, each in enumerate(listing)}
    start = max(index for index, each in enumerate(listing) if each.offset <= offset)
    jump = next(itertools.dropwhile(lambda each: each.opname in _BEFORE_JUMP, listing[start:]))
    if not jump.opname.startswith("POP_JUMP"):
        return False
    ways = position[jump.offset] + 1, position[jump.argval]
    return any(_only_raises(listing, position, way) for way in ways)


def _only_raises(listing: list[dis.Instruction], position: dict[int, int], start: int) -> bool:
    pending, seen = [start], set()
    while pending:
        if (index := pending.pop()) in seen:
            continue
        seen.add(index)
        each = listing[index]
        if each.opname.startswith(_LEAVES) or len(seen) > _MAX_INSTRUCTIONS:
            return False
        if "JUMP" in each.opname:
            pending.append(position[each.argval])
        if each.opname not in ("RAISE_VARARGS", "RERAISE") and (
            "JUMP" not in each.opname or "_IF_" in each.opname
        ):
            pending.append(index + 1)
    return True
