"""The guards that torch finally produces, each linked to the events behind it."""

from __future__ import annotations

import re
import traceback
from typing import Any

import sympy

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Call, Observation, env_method, observes
from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.observers import reasoning, violations
from shapediag_server.probe.observers.symbols import is_fixed_weight
from shapediag_server.probe.output.encoding import SYMBOLIC
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import EnvState
from shapediag_server.torchtext import frames, paths
from shapediag_server.torchtext.sources import property_of

_NAN_CHECK = re.compile(r"^not math\.isnan\((.*)\)$")


@observes("torch.fx.experimental.symbolic_shapes:ShapeGuardPythonPrinter.doprint")
def _printed(session: Session, printer: Any, expr: Any) -> Observation:
    # Which guard a text came from is known only to the frame that prints it.
    if (printed := session.thread().printed) is None:
        return
    caller = wrapper_frame().f_back
    while caller is not None and caller.f_code.co_name == "hooked":
        caller = caller.f_back
    if caller is None or caller.f_code.co_name not in ("issue_guard", frames.PRODUCES_GUARDS):
        return
    guard = caller.f_locals["guard"].expr if caller.f_code.co_name == "issue_guard" else None
    call = yield
    if call.error is None and (guard is not None or call.result not in printed):
        printed[call.result] = (expr, guard)


def _replaced(number: Any) -> Any:
    # torch has just read each of these itself, so reading them again changes nothing.
    return getattr(number.node, "expr", number) if isinstance(number, SYMBOLIC) else number


def _texts(call: Call) -> list[str]:
    if call.error is None:
        return list(call.result[0].exprs)
    for frame, _ in traceback.walk_tb(call.error.__traceback__):
        if frame.f_code.co_name == frames.PRODUCES_GUARDS:
            return list(frame.f_locals.get("all_exprs", [[]])[0])
    return []


def _equality(env: Any, state: EnvState, text: str) -> pb.InstalledGuard:
    source, _, other = text.partition(" == ")
    symbol, event = env.source_to_var.get(source), state.sources.get(source, 0)
    # Either side may be the one that took the other's symbol, or whose own was replaced.
    for side in (source, other) if symbol is not None else ():
        own, given = env.source_to_var.get(side), state.sources.get(side, 0)
        if own is not None and given and given != state.births.get(own):
            return pb.InstalledGuard(text=text, kind="duck", source=source, events=[given])
        if own in state.replaced_by and env.source_to_var.get(other) != symbol:
            return pb.InstalledGuard(
                text=text, kind="replacement", source=source, events=[state.replaced_by[own]]
            )
    found = property_of(source)
    entered = event or (state.inputs.get(found.tensor, 0) if found else 0)
    kind = "stride" if found and found.name != "size" else "equality"
    return pb.InstalledGuard(text=text, kind=kind, source=source, events=[entered] if entered else [])


def _link(env: Any, state: EnvState, text: str, printed: dict[str, tuple[Any, Any]]) -> pb.InstalledGuard:
    expr, guard = printed.get(text, (None, None))
    if guard is not None:
        return pb.InstalledGuard(text=text, kind="condition", events=[state.guards.get(guard, 0)])
    if isinstance(expr, (sympy.Ne, sympy.Or)):
        births = sorted(state.births.get(symbol, 0) for symbol in expr.free_symbols)
        return pb.InstalledGuard(text=text, kind="exclusion", events=births)
    if isinstance(expr, (sympy.Le, sympy.And)) and len(expr.free_symbols) == 1:
        (symbol,) = expr.free_symbols
        limits = expr.args if isinstance(expr, sympy.And) else (expr,)
        lower, upper = state.bounds.get(symbol, (0, 0))
        return pb.InstalledGuard(
            text=text,
            kind="range",
            events=[
                lower if any(limit.rhs == symbol for limit in limits) else 0,
                upper if any(limit.lhs == symbol for limit in limits) else 0,
            ],
        )
    if nan := _NAN_CHECK.match(text):
        return pb.InstalledGuard(text=text, kind="nan", source=nan[1], events=[state.sources.get(nan[1], 0)])
    return _equality(env, state, text) if " == " in text else pb.InstalledGuard(text=text, kind="other")


def _is_final(session: Session) -> bool:
    """Whether torch is producing the compile's own guards, and not a cache key or a backend's request."""
    frame = wrapper_frame().f_back
    while frame is not None and paths.in_shape_env(frame.f_code.co_filename):
        frame = frame.f_back
    return frame is not None and paths.installs_guards(frame.f_code.co_filename)


@observes(env_method(frames.PRODUCES_GUARDS))
def _produced(
    session: Session, env: Any, placeholders: Any, sources: Any, *_: Any, **options: Any
) -> Observation:
    thread, state = session.thread(), session.env(env)
    final = _is_final(session)
    outer = thread.printed
    printed: dict[str, tuple[Any, Any]] | None = {} if final or options.get("guards") is None else None
    thread.printed, thread.violating = printed, {}
    step = reasoning.beginning("produce_guards")(session, (env,), {})
    call = yield
    thread.printed = outer
    if step is not None:
        reasoning.end(session, step, None)
    if final or call.error is not None:
        thread.violations = violations.listed(thread, state, call.error)
    if printed is None and call.error is None:
        return

    names = [getattr(source, "name", source) for source in sources]
    fact = pb.GuardSet(final=final, failed=call.error is not None)
    for name, placeholder in zip(names, placeholders, strict=False):
        if placeholder is not None and not is_fixed_weight(name, _plain_sizes(placeholder)):
            fact.inputs.add(name=name, value=session.encoder.value(placeholder, _replaced))
    if options.get("langs", ("python",))[0] == "python":
        fact.guards.extend(_link(env, state, text, printed or {}) for text in _texts(call))
    place = session.locator.detailed(thread, wrapper_frame())
    if final:
        place["phase"] = "guards"
        if thread.scopes:
            thread.scopes[-1].inputs = tuple(each.name for each in fact.inputs)
    session.emit(state, place, guard_set=fact)


def _plain_sizes(placeholder: Any) -> list[Any]:
    return [None] if getattr(placeholder, "_has_symbolic_sizes_strides", True) else []
