"""Wrapping torch's functions so that torch cannot tell."""

from __future__ import annotations

import functools
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shapediag_server.probe.hooks.registry import Call, Hook, Observation
from shapediag_server.probe.inspection.owners import WRAPPER_FILE
from shapediag_server.probe.session import Session


@dataclass(eq=False)
class Layer:
    hook: Hook
    session: Session
    inner: Any
    wrapper: Any = None


def _enter(layer: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Observation | None:
    session, hook = layer.session, layer.hook
    if not session.active or hook.observer is None:
        return None
    started = time.perf_counter_ns()
    with session.lock:
        try:
            observation = hook.observer(session, *args, **kwargs)
            return None if observation is None or next(observation, True) else observation
        except Exception as fault:
            session.fault(hook.target, fault)
            return None
        finally:
            session.recorder_ns += time.perf_counter_ns() - started


def _leave(layer: Layer, observation: Observation | None, result: Any, error: BaseException | None) -> None:
    session = layer.session
    if error is not None and error.__traceback__ is not None:
        # Some of torch's messages quote the traceback, so the wrapper's frame leaves it.
        error.__traceback__ = error.__traceback__.tb_next
    if observation is None or not session.active:
        return
    started = time.perf_counter_ns()
    with session.lock:
        try:
            observation.send(Call(result, error))
        except StopIteration:
            pass
        except Exception as fault:
            session.fault(layer.hook.target, fault)
        session.recorder_ns += time.perf_counter_ns() - started


def _in_halves(layer: Layer, then: Callable[[Session, Any, Any], None]) -> Any:
    """`_enter` and `_leave` written out: torch has emptied the processor's caches, so every call counts."""
    session, observer, clock = layer.session, layer.hook.observer, time.perf_counter_ns
    for half in filter(None, (observer, then, Session.fault)):
        _skip_with_callees(half.__code__)

    def hooked(*args: Any, **kwargs: Any) -> Any:
        kept, result = args if observer is None else None, None
        if observer is not None and session.active:
            started = clock()
            with session.lock:
                try:
                    kept = observer(session, args, kwargs)
                except Exception as fault:
                    session.fault(layer.hook.target, fault)
                session.recorder_ns += clock() - started
        try:
            result = layer.inner(*args, **kwargs)
        except BaseException as error:
            _leave(layer, None, None, error)
            raise
        finally:
            if kept is not None and session.active:
                started = clock()
                with session.lock:
                    try:
                        then(session, kept, result)
                    except Exception as fault:
                        session.fault(layer.hook.target, fault)
                    session.recorder_ns += clock() - started
        return result

    return hooked


def wrap(layer: Layer) -> Any:
    only_running, only_unhinted = layer.hook.only_running, layer.hook.only_unhinted

    def hooked(*args: Any, **kwargs: Any) -> Any:
        is_passed_over = (only_running and not layer.session.running) or (
            only_unhinted and len(args) > 1 and getattr(args[1], "_hint", None) is not None
        )
        observation = None if is_passed_over else _enter(layer, args, kwargs)
        try:
            result = layer.inner(*args, **kwargs)
        except BaseException as error:
            _leave(layer, observation, None, error)
            raise
        if observation is not None:
            _leave(layer, observation, result, None)
        return result

    def hooked_arithmetic(*args: Any, **kwargs: Any) -> Any:
        try:
            result = layer.inner(*args, **kwargs)
        except BaseException as error:
            _leave(layer, _enter(layer, args, kwargs), None, error)
            raise
        hint = getattr(result, "_hint", None)
        if hint is None or (type(hint) is int and hint == 0):
            _leave(layer, _enter(layer, args, kwargs), result, None)
        return result

    wrapper = hooked_arithmetic if layer.hook.only_zero else hooked
    if layer.hook.then is not None:
        wrapper = _in_halves(layer, layer.hook.then)
    wrapper.__code__ = _hidden(wrapper.__code__)
    functools.update_wrapper(wrapper, layer.inner)
    for name in ("cache_clear", "cache_info"):
        if hasattr(layer.inner, name):
            setattr(wrapper, name, getattr(layer.inner, name))
    return wrapper


@functools.cache
def _hidden(code: types.CodeType) -> types.CodeType:
    """Give the wrapper its place among torch's files, and keep Dynamo from compiling the recorder."""
    from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

    code = code.replace(co_filename=WRAPPER_FILE)
    set_code_exec_strategy(code, _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.DEFAULT))
    _skip_with_callees(_enter.__code__)
    _skip_with_callees(_leave.__code__)
    return code


def _skip_with_callees(code: types.CodeType) -> None:
    from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

    set_code_exec_strategy(code, _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP))
