"""The call that Dynamo could not trace, and its symbolic numbers, from the frames that its error passed through."""

from __future__ import annotations

import random
import types
from collections.abc import Iterable, Iterator
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.exceptions import chain_of, entries_of
from shapediag_server.probe.inspection.frames import is_dynamo_step
from shapediag_server.probe.inspection.lookup import is_a, own
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.locating import callees
from shapediag_server.probe.output.encoding import SYMBOLIC
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import paths

_MAX_DEPTH, _MAX_ITEMS, _MAX_NUMBERS = 4, 64, 8
# Dynamo treats a random number generator as it does a constant.
_CONSTANTS = (int, float, bool, str, type(None), random.Random)


def untraced_call(session: Session, error: BaseException) -> pb.UntracedCall | None:
    chain = chain_of(error)
    sorts = [sort for each in chain if type(sort := own(each).get("gb_type")) is str]
    if not sorts:
        return None
    # A break that torch explains by another, as it does in a loop, has the call in that one's traceback.
    instructions = [each for raised in chain for each in _by_instruction(raised)]
    if not instructions or not (calls := _calls_in(instructions[-1])):
        return None
    call = calls[-1]
    given = list(
        _leaves([call.get("args", ()), call.get("kwargs", ()), own(call.get("self")).get("obj", ())])
    )
    # What a sort compares is no argument, and is held only by the frame that gave up.
    nearest = [each for each in instructions[-1] if not each.f_code.co_name.startswith("unimplemented")][-1]
    numbers = _numbers(given) or _numbers(_leaves(list(nearest.f_locals.values())))
    if not numbers:
        return None
    users = [
        found for each in instructions if is_users(_translated_file(each)) and (found := _calls_in(each))
    ]
    return pb.UntracedCall(
        outer=callees.called_in(users[-1][0] if users else call),
        callee=callees.called_in(call),
        numbers=list(dict.fromkeys(map(session.encoder.expr, numbers)))[:_MAX_NUMBERS],
        otherwise_constant=all(
            "sym_num" in own(each) or type(own(each).get("value", each)) in _CONSTANTS for each in given
        ),
        type=as_text(sorts[-1], 200),
    )


def _by_instruction(error: BaseException) -> list[list[types.FrameType]]:
    """Dynamo's frames in a traceback, split where it begins an instruction, as in a function that it inlines."""
    groups: list[list[types.FrameType]] = [[]]
    for frame in (entry.tb_frame for entry in entries_of(error)):
        if is_dynamo_step(frame.f_code):
            groups.append([])
        if paths.in_dynamo(frame.f_code.co_filename):
            groups[-1].append(frame)
    # A traceback may begin in the middle of an instruction.
    return groups if _calls_in(groups[0]) else groups[1:]


def _calls_in(frames: list[types.FrameType]) -> list[Any]:
    """The variables of each call that an instruction led to, outermost first."""
    return [frame.f_locals for frame in frames if frame.f_code.co_name == "call_function"]


def _translated_file(frames: list[types.FrameType]) -> str:
    return str(getattr(own(frames[0].f_locals.get("self")).get("f_code"), "co_filename", "<unknown>"))


def _leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    """Dynamo's variables, through containers. Asking a variable itself could install a guard."""
    held = own(value)
    if "_cache" in held:
        # One that has not been looked at yet has only its value.
        realized = own(held["_cache"]).get("vt")
        value = held["_cache"] if realized is None else realized
        held = own(value)
    items: Any = value if type(value) in (list, tuple, dict) else held.get("items")
    if type(items) not in (list, tuple, dict) or depth == _MAX_DEPTH:
        yield value
    else:
        for item in list(items.values() if type(items) is dict else items)[:_MAX_ITEMS]:
            yield from _leaves(item, depth + 1)


def _numbers(variables: Iterable[Any]) -> list[Any]:
    return [number for each in variables if is_a(number := own(each).get("sym_num"), SYMBOLIC)]
