"""Arithmetic that gives or divides by zero."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection.frames import outward, wrapper_frame
from shapediag_server.probe.inspection.owners import WRAPPER_FILE, is_users
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import paths


def _arithmetic(op: str) -> Callable[..., Observation]:
    def computed(session: Session, left: Any, right: Any = None) -> Observation:
        call = yield
        raised = isinstance(call.error, ZeroDivisionError)
        # Arithmetic inside torch's shape rules gives zero all the time, and explains nothing.
        if not raised and not (call.result is not None and _is_users_own() and _is_zero(call.result)):
            return
        if getattr(left, "shape_env", None) is None:
            return
        state, encode = session.env(left.shape_env), session.encoder.expr
        place = session.locator.detailed(session.thread(), wrapper_frame())
        key = (op, encode(left), encode(right), place.get("stack"))
        if key in state.seen and not raised:
            return
        fact = pb.Arithmetic(
            op=op,
            left=key[1],
            right=key[2],
            result=0 if raised else encode(call.result),
            raised=raised,
            right_hint=encode(getattr(right, "_hint", None)),
        )
        state.seen[key] = session.emit_with_syntax(state, place, arithmetic=fact)

    return computed


def _is_zero(node: Any) -> bool:
    return getattr(node, "_hint", None) is not None or bool(getattr(node, "_expr", None) == 0)


def _is_users_own() -> bool:
    """Whether the arithmetic is a line of the user's, run directly or by Dynamo."""
    for frame in outward(wrapper_frame()):
        path = frame.f_code.co_filename
        if path != WRAPPER_FILE and not paths.forwards_arithmetic(path):
            return is_users(path) or (frame.f_code.co_name == "run_node" and paths.in_dynamo(path))
    return False


for _method, _op in {
    "_sub": "sub",
    "_mod": "mod",
    "_int_floordiv": "floordiv",
    "_int_truediv": "truediv",
    "_float_truediv": "truediv",
}.items():
    observes(f"torch.fx.experimental.sym_node:SymNode.{_method}", only_zero=True)(_arithmetic(_op))
