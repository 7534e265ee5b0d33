"""Environments, the symbols born in them, and the tensors that enter them."""

from __future__ import annotations

from typing import Any

import sympy

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import compat
from shapediag_server.probe.hooks.registry import Observation, env_method, observes
from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.locating.phases import phase_of
from shapediag_server.probe.observers.declarations import declaration
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import sources


def is_fixed_weight(source: str, sizes: Any) -> bool:
    """A model has hundreds of these, and the traced graph already gives their sizes."""
    return sources.is_weight(source) and all(type(size) is int for size in sizes)


@observes(env_method("_init"))
def _environment(session: Session, env: Any, *_: Any, **__: Any) -> Observation:
    yield
    # One made outside a compile is recorded when something first happens in it.
    if scopes := session.thread().scopes:
        state = session.env(env)
        scope = scopes[-1]
        if not scope.environment or phase_of(session.thread()) == "dynamo":
            scope.environment = state.id


def record_birth(session: Session, env: Any, symbol: Any, **fields: Any) -> int:
    state, expr = session.env(env), session.encoder.expr
    limits, hint = env.var_to_range.get(symbol), compat.hints(env).get(symbol)
    fact = pb.Symbol(name=symbol.name, backed=hint is not None, hint=expr(hint), **fields)
    if limits is not None:
        fact.lower, fact.upper = expr(limits.lower), expr(limits.upper)
    thread = session.thread()
    place = session.locator.detailed(thread, wrapper_frame())
    if not fact.backed:
        session.operator_ids.catch_up()
        for _, operator, stack in thread.scopes[-1].unfinished if thread.scopes else ():
            if operator == place.get("operator"):
                session.syntax.note(stack)
    emit = session.emit if fact.backed else session.emit_with_syntax
    event = state.births[symbol] = emit(state, place, symbol=fact)
    state.ranges[symbol] = limits
    state.bounds[symbol] = [event, event]
    return event


@observes(env_method("create_symbol"))
def _sized(
    session: Session,
    env: Any,
    val: Any,
    source: Any,
    dynamic_dim: Any = None,
    constraint_dim: Any = None,
    *_: Any,
    **__: Any,
) -> Observation | None:
    policy = getattr(dynamic_dim, "_name_", "DUCK")
    is_static = policy == "STATIC" and constraint_dim is None
    return None if is_static else _backed(session, env, source, policy, constraint_dim)


def _backed(session: Session, env: Any, source: Any, policy: str, constraint_dim: Any) -> Observation:
    thread = session.thread()
    state = session.env(env)
    unbacked = policy in ("UNBACKED", "SIZE_LIKE_UNBACKED", "OBLIVIOUS_SIZE")
    declared = declaration(session, env, source, policy, constraint_dim)
    if unbacked:
        state.declaring = declared
        yield
        state.declaring = None
        return
    thread.creating_symbol += 1
    call = yield
    thread.creating_symbol -= 1
    name = source.name
    result = call.result if call.error is None else env.source_to_var.get(name)
    is_new = isinstance(result, sympy.Symbol) and result not in state.births
    if result is None or (name in state.sources and not is_new):
        return
    if not isinstance(result, sympy.Symbol):
        if not name.endswith("storage_offset()") and result in (0, 1):
            constant = pb.ConstantSize(source=name, value=int(result), declaration=declared)
            state.sources[name] = session.emit(state, constant=constant)
    elif not is_new:
        state.sources[name] = session.emit(
            state, cause=state.births[result], reuse=pb.SymbolReuse(symbol=result.name, source=name)
        )
    else:
        state.sources.setdefault(name, record_birth(session, env, result, source=name, declaration=declared))


@observes(env_method("add_backed_var_to_val"))
def _loaded(session: Session, env: Any, expr: Any, *_: Any, **__: Any) -> Observation:
    """Loading a saved program brings its symbols back with their hints."""
    call = yield
    if call.error is None and isinstance(expr, sympy.Symbol):
        record_birth(session, env, expr)


@observes(env_method("_log_create_unbacked_symbol"))
def _unbacked(
    session: Session, env: Any, prefix: str, symbol: Any, vr: Any, source: Any = None, *_: Any, **__: Any
) -> None:
    state = session.env(env)
    name = source.name if source is not None else ""
    event = record_birth(session, env, symbol, source=name, declaration=state.declaring)
    if name:
        state.sources[name] = event


@observes(env_method("_create_symbolic_sizes_strides_storage_offset"))
def _input(
    session: Session,
    env: Any,
    ex_size: Any,
    ex_stride: Any,
    ex_storage_offset: Any,
    is_dim_dynamic: Any,
    source: Any,
    *_: Any,
    **__: Any,
) -> Observation:
    call = yield
    if call.error is not None:
        return
    name, (sizes, strides, offset) = source.name, call.result
    if is_fixed_weight(name, sizes) or name in (state := session.env(env)).inputs:
        return
    fact = pb.Input(
        source=name,
        real=session.encoder.layout(ex_size, ex_stride, ex_storage_offset),
        symbolic=session.encoder.layout(sizes, strides, offset),
    )
    thread = session.thread()
    state.entered[name] = fact.symbolic
    state.inputs[name] = session.queue(thread, state, {**session.locator.quick(thread), "input": fact})
