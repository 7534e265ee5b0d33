"""Notes what sympy is working on, so that a compile that is killed or stuck still says where."""

from __future__ import annotations

import itertools
import sys
import threading
import time
import types
from typing import Any

import sympy

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.frames import is_dynamo_step, outward
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import ThreadState
from shapediag_server.torchtext import paths

_INTERVAL_S = 0.25
# A sample is written at once, and what else has been put off once a second.
_TICKS_PER_FLUSH = 4
# A step is timed when it ends, so a sample of it matters only if it may never do so.
_LONG_STEP_NS = 100_000_000


def ensure_running(session: Session) -> None:
    """The thread lives only while a compile does, so an idle program has no extra thread."""
    if session.watchdog is None:
        session.watchdog = threading.Thread(target=_watch, args=(session,), name="shapediag", daemon=True)
        session.watchdog.start()


def _watch(session: Session) -> None:
    last: dict[int, Any] = {}
    for tick in itertools.count(1):
        time.sleep(_INTERVAL_S)
        with session.lock:
            if not session.active or not session.threads:
                session.watchdog = None
                return
            started = time.thread_time_ns()
            try:
                for ident, thread in session.threads.items():
                    expr = _sample(session, thread, sys._current_frames().get(ident))
                    if expr is not None and expr is last.get(ident):
                        # The operators that led here were put off, and the thread may never get to them.
                        session.operator_ids.catch_up()
                    last[ident] = expr
            except Exception:
                # The other thread moves on while its frames are read. A lost sample is no lost fact.
                pass
            if tick % _TICKS_PER_FLUSH == 0 or any(each is not None for each in last.values()):
                session.flush()
            session.recorder_ns += time.thread_time_ns() - started


def _unobserved_work(frame: types.FrameType) -> tuple[str, Any] | None:
    """The outermost symbolic function on the stack that holds an expression."""
    inside = itertools.takewhile(lambda each: not is_dynamo_step(each.f_code), outward(frame))
    for each in reversed(list(inside)):
        if paths.reasons_about_sizes(each.f_code.co_filename):
            variables = each.f_locals
            held = (getattr(value, "_expr", value) if type(value).__name__ == "SymNode" else value
                    for value in list(variables.values()))  # fmt: skip
            expr = next(
                (value for value in held if issubclass(type(value), sympy.Basic) and value.args), None
            )
            if expr is not None:
                method = variables.get("method")
                return method if isinstance(method, str) else each.f_code.co_name, expr
    return None


def _sample(session: Session, thread: ThreadState, frame: types.FrameType | None) -> Any:
    """Gives the expression that the thread is working on, if any."""
    if frame is None:
        return None
    step = next((step for step in list(thread.steps) if step.expr is not None), None)
    if step is not None:
        name, expr, elapsed = step.name, step.expr, time.perf_counter_ns() - step.started_ns
        if elapsed < _LONG_STEP_NS:
            return None
    elif work := _unobserved_work(frame):
        (name, expr), elapsed = work, 0
    else:
        return None
    place = session.locator.detailed(thread, frame)
    state = session.envs.get(step.shape_env) if step else None
    if state is not None and not place.get("stack"):
        place["stack"] = state.guard_stacks.get(expr, 0)
    place["activity"] = pb.Activity(step=name, expression=session.encoder.expr(expr), elapsed_ns=elapsed)
    session.queue(thread, state, place)
    return expr
