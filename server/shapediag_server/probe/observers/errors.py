"""Error events, each tied to any earlier sighting of the same failure."""

from __future__ import annotations

import weakref

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.exceptions import chain_of, entries_of
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.locating.phases import phase_of
from shapediag_server.probe.observers.error_places import locate_error, note_call_inputs
from shapediag_server.probe.observers.tracebacks import exception_row
from shapediag_server.probe.observers.untraced_calls import untraced_call
from shapediag_server.probe.session import Session

_MAX_REMEMBERED = 256


def _fingerprint(error: BaseException) -> tuple[int, str, str]:
    # Built-in exceptions take no weak reference, and holding one would keep its frames alive.
    first = error.args[0] if error.args else ""
    return id(error), type(error).__name__, first[:30] if isinstance(first, str) else ""


def _reference(error: BaseException) -> weakref.ref[BaseException] | None:
    try:
        return weakref.ref(error)
    except TypeError:
        return None


def _earlier_sighting(session: Session, error: BaseException) -> int:
    """A new exception may have the address and the first words of one that is gone."""
    event, reference = session.errors.get(_fingerprint(error), (0, None))
    return event if reference is None or reference() is error else 0


def _lists_violations(error: BaseException) -> bool:
    raised_in = [entry.tb_frame.f_code.co_name for entry in entries_of(error)]
    # torch may crash while it words them.
    is_worded = "prettify_results" in raised_in or raised_in[-1:] == ["make_constraints"]
    return is_worded or type(error).__name__ == "ConstraintViolationError"


def record_error(session: Session, error: BaseException) -> int:
    """Write an Error event. If torch only passed on or rewrapped an earlier one, that is its cause."""
    chain = chain_of(error)
    earlier = [_earlier_sighting(session, each) for each in chain]
    # An error raised by the user's own handler is a new failure, whatever it was handling.
    raised_in = entries_of(error)[-1:]
    if (
        not earlier[0]
        and raised_in
        and is_users(raised_in[0].tb_frame.f_code.co_filename)
        and not error.__cause__
    ):
        earlier = [0] * len(chain)
    fact = pb.Error(
        chain=[exception_row(session, each, not seen) for each, seen in zip(chain, earlier, strict=True)]
    )
    if not any(earlier) and (call := untraced_call(session, error)):
        fact.call.CopyFrom(call)
    thread = session.thread()
    cause = max(earlier)
    place = {} if cause else locate_error(session, chain, fact)
    if fact.in_graph and not thread.scopes:
        note_call_inputs(session, error, fact)
    if thread.scopes and thread.scopes[-1].entry != "compile" and not cause:
        place.setdefault("operator", thread.running_operator())
    if thread.violations and not cause and any(map(_lists_violations, chain)):
        fact.violations.extend(thread.violations)
        thread.violations = []
    event = session.emit_with_syntax(None, {"phase": phase_of(thread), **place}, cause=cause, error=fact)
    if len(session.errors) > _MAX_REMEMBERED:
        session.errors.clear()
    session.errors.update({_fingerprint(each): (event, _reference(each)) for each in chain})
    return event
