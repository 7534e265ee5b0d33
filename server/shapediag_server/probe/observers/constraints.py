"""What an environment comes to know: guards, runtime asserts, ranges, replacements, divisibility."""

from __future__ import annotations

import types
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import compat
from shapediag_server.probe.hooks.registry import Observation, env_method, observes
from shapediag_server.probe.inspection.branches import otherwise_raises
from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.locating.variables import variables
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import paths

_LIVE, _FROZEN, _SUPPRESSED = pb.Guard.LIVE, pb.Guard.FROZEN, pb.Guard.SUPPRESSED


@observes(env_method("_log_guard"))
def _guard(session: Session, env: Any, prefix: str, g: Any, *_: Any, **__: Any) -> None:
    # torch logs a guard before it draws any consequence from it, so causes precede their effects.
    state, thread, frame = session.env(env), session.thread(), wrapper_frame()
    methods, asker = _callers(frame)
    step = thread.steps[-1] if thread.steps else None
    asked, deferred = step.expr if step else None, prefix.startswith("runtime_assert")
    fact: dict[str, Any] = {
        "runtime_assert": deferred,
        "replayed": bool(thread.replaying) or _is_cache_lookup(asker),
        "stated": "expect_true" in methods,
        "simplifications": step.simplifications if step else (),
    }
    if "suppressed" in prefix:
        # It constrains nothing, so it may wait, and a kill may lose it.
        fields = session.situated(thread, state, session.locator.quick(thread))
        fields["stack"] = thread.declared_at or fields["stack"]
        session.log.add_event_later(_with_guard, (session, fields, fact, _SUPPRESSED, g, asked))
        return
    place = session.locator.detailed(thread, frame, with_callee=not env.frozen)
    if thread.declared_at:
        place["stack"] = thread.declared_at
    fact["otherwise_raises"] = otherwise_raises(frame)
    place["variables"] = variables(session.encoder, session.stacks, thread, place["phase"], g)
    _with_guard(session, place, fact, _FROZEN if env.frozen else _LIVE, g, asked)
    event = (session.emit if env.frozen else session.emit_with_syntax)(state, place)
    if step:
        step.cause = event
    if deferred:
        state.asserts += 1
    else:
        state.guards.setdefault(g, event)
        state.guard_stacks.setdefault(g, place.get("stack", 0))


def _with_guard(
    session: Session, fields: dict[str, Any], fact: dict[str, Any], status: int, guard: Any, asked: Any
) -> dict[str, Any]:
    encode = session.encoder.expr
    fields["guard"] = {**fact, "status": status, "expression": encode(guard), "asked": encode(asked)}
    return fields


def _callers(frame: types.FrameType | None) -> tuple[list[str], types.FrameType | None]:
    """The ShapeEnv and SymNode methods that led here, and the frame beyond them."""
    methods = []
    while frame is not None and paths.in_shape_env((code := frame.f_code).co_filename):
        methods.append(code.co_name)
        frame = frame.f_back
    return methods, frame


def _is_cache_lookup(frame: types.FrameType | None) -> bool:
    """The last condition of a replayed expression is guarded by the cache, after the replay returns."""
    if frame is not None and frame.f_code.co_name == "__bool__":
        frame = frame.f_back
    return frame is not None and paths.is_compile_cache(frame.f_code.co_filename)


@observes(env_method("evaluate_guards_expression"))
def _replay(session: Session, *_: Any, **__: Any) -> Observation:
    thread = session.thread()
    thread.replaying += 1
    yield
    thread.replaying -= 1


def _note_range(session: Session, env: Any, symbol: Any) -> None:
    state, limits = session.env(env), env.var_to_range.get(symbol)
    old = state.ranges.get(symbol)
    # Loading a saved program files ranges under whole expressions too, which nothing reads.
    if limits is None or limits == old or not symbol.is_Symbol:
        return
    expr = session.encoder.expr
    fact = pb.RangeChange(symbol=symbol.name, lower=expr(limits.lower), upper=expr(limits.upper))
    if old is not None:
        fact.old_lower, fact.old_upper = expr(old.lower), expr(old.upper)
    event = session.emit(state, range=fact)
    bounds = state.bounds.setdefault(symbol, [event, event])
    for side, name in enumerate(("lower", "upper")):
        if old is None or getattr(old, name) != getattr(limits, name):
            bounds[side] = event
    state.ranges[symbol] = limits


def _note_replacement(session: Session, env: Any, symbol: Any, reason: str) -> None:
    state, target = session.env(env), env.replacements.get(symbol)
    if target is None or target == state.replacements.get(symbol):
        return
    fact = pb.Replacement(symbol=symbol.name, target=session.encoder.expr(target), reason=reason)
    # "find" only shortens a chain of replacements, whatever happens to be asked at the time.
    cause = {"cause": state.replaced_by.get(symbol, 0)} if reason == "find" else {}
    event = session.emit(state, None, replacement=fact, **cause)
    state.replacements[symbol] = target
    state.replaced_by.setdefault(symbol, event)


@observes(env_method("_update_var_to_range"))
def _range(session: Session, env: Any, symbol: Any, *_: Any, **__: Any) -> Observation:
    # A declared range is set while its symbol is being made, and is part of the birth.
    if symbol in session.env(env).births or not session.thread().creating_symbol:
        yield
        _note_range(session, env, symbol)


@observes(env_method("_set_replacement"))
def _replacement(session: Session, env: Any, a: Any, tgt: Any, msg: str, *_: Any, **__: Any) -> Observation:
    yield
    _note_replacement(session, env, a, msg)


@observes(*compat.DIRECT_WRITERS, required=False)
def _direct_write(session: Session, *args: Any, **kwargs: Any) -> Observation:
    yield
    note_direct_writes(session, *args, *kwargs.values())


def note_direct_writes(session: Session, *arguments: Any) -> None:
    """Catch up with the environments of this compile, and any among a function's arguments."""
    compiling: list[Any] = [reference() for scope in session.thread().scopes for reference in scope.envs]
    for env in (*arguments, *compiling):
        if type(env).__name__ == "ShapeEnv":
            for symbol in list(env.var_to_range):
                _note_range(session, env, symbol)
            for symbol in list(env.replacements):
                _note_replacement(session, env, symbol, "unify")


@observes(env_method("_add_divisible"))
def _divisible(session: Session, env: Any, expr: Any, *_: Any, **__: Any) -> None:
    state = session.env(env)
    if expr not in state.divisible:
        state.divisible.add(expr)
        session.emit(state, divisibility=pb.Divisibility(expression=session.encoder.expr(expr)))


def reconcile(session: Session, env: Any) -> None:
    """Compare what was recorded with what the environment holds, and mark the trace with any difference."""
    state = session.envs.get(env)
    if state is None:
        return
    # Inductor files an assert again under each symbol that it waits for.
    asserts = len({id(each) for group in env.deferred_runtime_asserts.values() for each in group})
    missed = {
        "the birth of": [
            symbol for symbol in compat.hints(env) if symbol.is_Symbol and symbol not in state.births
        ],
        "the guard": [guard.expr for guard in env.guards if guard.expr not in state.guards],
        "a change to the range of": [
            symbol
            for symbol, limits in env.var_to_range.items()
            if symbol.is_Symbol and state.ranges.get(symbol) != limits
        ],
        "the replacement of": [
            symbol for symbol, target in env.replacements.items() if state.replacements.get(symbol) != target
        ],
        "the divisibility": [expr for expr in env.divisible if expr not in state.divisible],
        "runtime asserts:": [asserts - state.asserts] if asserts > state.asserts else [],
    }
    for what, items in missed.items():
        if items:
            more = f" and {len(items) - 1} more" if len(items) > 1 else ""
            session.log.gap(f"ShapeEnv {state.id}: the recorder missed {what} {str(items[0])[:200]}{more}")
