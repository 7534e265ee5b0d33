"""Questions that torch cannot decide without data: it gives up, takes a default, or guesses."""

from __future__ import annotations

import itertools
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, env_method, observes
from shapediag_server.probe.inspection.frames import outward, wrapper_frame
from shapediag_server.probe.inspection.owners import WRAPPER_FILE, is_users
from shapediag_server.probe.locating.variables import variables
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import EnvState
from shapediag_server.torchtext import frames


def _first_time(session: Session, state: EnvState, *key: Any) -> bool:
    """Whether this has not yet happened on the user's current line."""
    key = (*key, session.locator.quick(session.thread())["stack"])
    if key in state.seen:
        return False
    state.seen[key] = 1
    return True


@observes(env_method("_log_suppressed_dde"))
def _assumption(session: Session, env: Any, a: Any, assumed_value: Any, *_: Any, **__: Any) -> None:
    state = session.env(env)
    state.assumed.add((a, bool(assumed_value)))
    if _first_time(session, state, "assumed", a):
        session.emit(
            state, assumption=pb.Assumption(expression=session.encoder.expr(a), value=bool(assumed_value))
        )


@observes(env_method("_make_data_dependent_error"))
def _undecided(session: Session, env: Any, expr: Any, unhinted_expr: Any, *_: Any, **__: Any) -> None:
    state, fact = session.env(env), pb.Undecided(expression=session.encoder.expr(unhinted_expr))
    place = session.locator.detailed(session.thread(), wrapper_frame(), with_callee=True)
    held = variables(session.encoder, session.stacks, session.thread(), place["phase"], unhinted_expr)
    session.emit_with_syntax(state, place, undecided=fact, variables=held)


def _is_requested() -> bool:
    """Whether guard_or_false or guard_or_true is being called by code outside torch, or by Dynamo for what it reads."""
    codes = (each.f_code for each in outward(wrapper_frame()) if each.f_code.co_filename != WRAPPER_FILE)
    return any(
        called.co_name in frames.SHORTCUTS
        and (is_users(caller.co_filename) or frames.reads_shortcut(caller.co_name))
        for called, caller in itertools.pairwise(itertools.islice(codes, 4))
    )


@observes(env_method("evaluate_sym_node"), only_unhinted=True)
def _shortcut(session: Session, env: Any, sym_node: Any, *_: Any, **__: Any) -> Observation:
    # If an operator has asked the same before, torch answers from a cache and logs nothing.
    if sym_node._hint is not None or not _is_requested():
        return
    call = yield
    if call.error is None:
        # torch has just read this itself, so reading it again changes nothing.
        state, asked, value = session.env(env), sym_node.expr, bool(call.result)
        if (asked, value) in state.assumed and _first_time(session, state, "requested", asked):
            fact = pb.Assumption(expression=session.encoder.expr(asked), value=value, requested=True)
            session.emit_with_syntax(
                state, session.locator.detailed(session.thread(), wrapper_frame()), assumption=fact
            )


@observes(env_method("_log_real_tensor_propagation"))
def _guess(session: Session, env: Any, orig_expr: Any, unsound_result: Any, *_: Any, **__: Any) -> None:
    fact = pb.Guess(expression=session.encoder.expr(orig_expr), value=session.encoder.expr(unsound_result))
    session.emit_with_syntax(
        session.env(env), session.locator.detailed(session.thread(), wrapper_frame()), guess=fact
    )
