"""Compiles from start to end: torch.compile, torch.export and make_fx, with restarts and graph breaks."""

from __future__ import annotations

import inspect
import itertools
import re
import types
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import compat
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection import texts
from shapediag_server.probe.inspection.arguments import argument_names
from shapediag_server.probe.inspection.exceptions import chain_of
from shapediag_server.probe.inspection.expressions import argument_made
from shapediag_server.probe.inspection.frames import (
    Site,
    is_rewritten,
    outward,
    summarised,
    wrapper_frame,
)
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.inspection.settings import unusual_settings
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.locating.phases import phase_of
from shapediag_server.probe.observers import watchdog
from shapediag_server.probe.observers.constraints import reconcile
from shapediag_server.probe.observers.effects import resumed
from shapediag_server.probe.observers.errors import record_error
from shapediag_server.probe.observers.operators import finish_operators
from shapediag_server.probe.observers.untraced_calls import untraced_call
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import Scope
from shapediag_server.torchtext import frames, paths

# An argument, or an item of one. A module's attributes, such as a convolution's groups, are no inputs.
_ARGUMENT = re.compile(r"L\['\w+'\](?:\[[^\]]+\])*")
_LIMIT_ERRORS = ("RecompileLimitExceeded", "FailOnRecompileLimitHit")


def _code_of(function: Any) -> types.CodeType | None:
    """The code that its author wrote, looked for through modules, partials and decorators."""
    for _ in range(16):
        if isinstance(function, torch.nn.Module):
            function = vars(function).get("forward") or type(function).forward
        elif isinstance(function, types.MethodType):
            function = function.__func__
        elif type(function).__name__ == "partial":
            function = function.func
        elif not isinstance(function, types.FunctionType):
            return None
        elif "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
        else:
            return function.__code__
    return None


def _positional(code: types.CodeType | None) -> list[str]:
    return list(code.co_varnames[: code.co_argcount]) if code else []


def _behind_wrapper(code: types.CodeType, variables: Any) -> tuple[types.CodeType, dict[str, str]]:
    """A function that takes *args and closes over one other function is taken for its decorator."""
    if not code.co_flags & inspect.CO_VARARGS:
        return code, {}
    held = [variables.get(name) for name in code.co_freevars]
    wrapped = [(each, inner) for each in held if (inner := _code_of(each))]
    if len(wrapped) != 1:
        return code, {}
    holder, inner = wrapped[0]
    names = _positional(inner)[code.co_argcount + isinstance(holder, (torch.nn.Module, types.MethodType)) :]
    varargs = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
    return inner, {f"L['{varargs}'][{index}]": name for index, name in enumerate(names)}


def _definition(code: types.CodeType) -> Site:
    """The `def` line, where co_firstlineno is that of the first decorator."""
    for line in range(code.co_firstlineno, code.co_firstlineno + 30):
        text = texts.line(code.co_filename, line).lstrip()
        if text.startswith(("def ", "async def ")):
            return Site(code.co_filename, line, code.co_name)
        if line == code.co_firstlineno and not text.startswith("@"):
            break
    return Site(code.co_filename, code.co_firstlineno, code.co_name)


def _first_caller(frame: types.FrameType) -> types.FrameType | None:
    """The code after a graph break is called by the code before it, which Dynamo wrote."""
    return next(
        (
            each
            for each in outward(frame)
            if is_users(each.f_code.co_filename) and not is_rewritten(each.f_code)
        ),
        None,
    )


def _retried_by(frame: types.FrameType) -> str:
    files = (each.f_code.co_filename for each in outward(frame))
    within_torch = itertools.takewhile(lambda path: not is_users(path), files)
    return next(filter(None, map(paths.retrying_exporter, reversed(list(within_torch)))), "")


def _compile(
    session: Session,
    entry: str,
    label: str,
    code: types.CodeType | None,
    *,
    strict_export: bool = False,
    may_fall_back: Callable[[], bool] | None = None,
    **fields: Any,
) -> Observation:
    thread, frame = session.thread(), wrapper_frame()
    if not thread.scopes:
        session.stacks.refresh()
        session.circumstances.modes = Modes.now()
    row = session.log.add(
        "compiles",
        label=label,
        entry=entry,
        function=as_text(code.co_name) if code else "",
        definition=session.stacks.push([_definition(code)]) if code else 0,
        caller=session.stacks.users(
            _first_caller(frame) if code and frames.is_resumed(code.co_name) else frame
        ),
        parent=thread.scopes[-1].id if thread.scopes else 0,
        start_ns=session.now(),
        retried_by=_retried_by(frame) if entry == "export" else "",
        settings={name: as_text(value) for name, value in unusual_settings().items()},
        **fields,
    )
    session.log.flush()
    session.labelled[label] = row, []
    scope = Scope(row, entry, frame, session.now(), strict_export, may_fall_back, fields.get("aliases", {}))
    if not thread.scopes:
        thread.violations = []
    thread.scopes.append(scope)
    session.threads[thread.ident] = thread
    watchdog.ensure_running(session)
    runs_code = entry != "compile" and not strict_export
    session.running += runs_code
    del frame
    call = yield
    session.running -= runs_code
    try:
        _end(session, scope, call.result, call.error)
    finally:
        thread.scopes.remove(scope)
        if not thread.scopes:
            session.threads.pop(thread.ident, None)
        scope.frame = scope.tracer = scope.tracing = scope.translator = scope.running = None


def _end(session: Session, scope: Scope, result: Any, error: BaseException | None) -> None:
    finish_operators(session, scope)
    end = pb.CompileEnd(outcome="ok", elapsed_ns=session.now() - scope.started_ns)
    if error is not None:
        at_limit = (
            type(error).__name__ in _LIMIT_ERRORS
            or "recompile limit" in getattr(error, "gb_type", "").lower()
        )
        # Other errors too are graph breaks, if Dynamo has logged them as such.
        is_break = isinstance(error, torch._dynamo.exc.Unsupported) or getattr(error, "logged", False)
        falls_back = is_break and scope.may_fall_back is not None and scope.may_fall_back()
        end.outcome = "limit" if at_limit else "skipped" if falls_back else "error"
        end.error = record_error(session, error)
    elif isinstance(result, list):
        end.outcome = "refused"
    elif scope.entry == "compile" and getattr(result, "guarded_code", True) is None:
        end.outcome = "skipped"
    for reference in scope.envs:
        if (env := reference()) is not None:
            reconcile(session, env)
    session.flush()
    session.emit(None, {"phase": phase_of(session.thread())}, compile_end=end)


def _backend_name(compiler: Any) -> str:
    for _ in range(8):
        inner = getattr(compiler, "_torchdynamo_orig_backend", None)
        if inner is None:
            break
        compiler = inner
    return str(getattr(compiler, "compiler_name", None) or getattr(compiler, "__name__", ""))


@observes("torch._dynamo.convert_frame:_compile")
def _dynamo(
    session: Session,
    code: types.CodeType,
    globals: Any,
    locals: Any,
    builtins: Any,
    closure: Any,
    compiler_fn: Any,
    one_graph: bool,
    *_: Any,
    compile_id: Any = None,
    convert_frame_box: Any = None,
    **__: Any,
) -> Observation:
    scopes = session.thread().scopes
    if scopes and scopes[-1].strict_export:
        return
    real, aliases = _behind_wrapper(code, locals)
    backend = as_text(_backend_name(compiler_fn))
    passed = argument_names(code, locals, wrapper_frame(), _first_caller(wrapper_frame()))
    yield from _compile(
        session,
        "compile",
        str(compile_id),
        real,
        may_fall_back=lambda: not one_graph and not getattr(convert_frame_box, "error_on_graph_break", False),
        code_name=as_text(code.co_name),
        backend=backend,
        **{"aliases": aliases, **(resumed(session, code) if frames.is_resumed(code.co_name) else {})},
        arguments={as_text(source): as_text(name, 200) for source, name in passed.items()},
        jagged_made={
            source: _made(session, passed[source])
            for name, value in locals.items()
            if type(value).__name__ == "NestedTensor" and passed.get(source := f"L[{name!r}]")
        },
    )


@observes("torch._dynamo.convert_frame:compile_frame")
def _captured(session: Session, code: types.CodeType, *_: Any, **__: Any) -> Observation:
    """Ahead-of-time capture comes here without passing through _compile."""
    if not session.thread().scopes:
        yield from _compile(
            session, "compile", session.label("capture"), code, code_name=as_text(code.co_name)
        )


@observes("torch._dynamo.guards:get_and_maybe_log_recompilation_reasons")
def _refused(session: Session, entries: Any, frame: Any, *_: Any, **__: Any) -> Observation:
    """Under the stance fail_on_recompile, torch finds the failed guards and then raises, with no compile."""
    if not session.thread().scopes:
        real, aliases = _behind_wrapper(frame.f_code, frame.f_locals)
        yield from _compile(session, "compile", f"{compat.frame_id(entries)}/refused", real, aliases=aliases)


def _leaves(code: types.CodeType | None, args: Any, kwargs: Any, skip: int) -> dict[str, Any]:
    """The leaves of a call's arguments by name, in the order in which torch flattens them."""
    parameters = _positional(code)[skip:]
    named = [(parameters[i] if i < len(parameters) else f"args[{i}]", value) for i, value in enumerate(args)]
    leaves: dict[str, Any] = {}
    for name, value in [*named, *(kwargs or {}).items()]:
        # Flattening a registered class runs its owner's code.
        if type(value) in (list, tuple, dict) and all(type(leaf) is torch.Tensor for leaf in _shallow(value)):
            leaves |= {
                name + pytree.keystr(path): leaf for path, leaf in pytree.tree_flatten_with_path(value)[0]
            }
        elif isinstance(value, (torch.Tensor, int, float, str, type(None))):
            leaves[name] = value
        else:
            break
    return leaves


def _repeated(leaves: dict[str, Any]) -> dict[str, str]:
    first: dict[int, str] = {}
    owners = {
        name: first.setdefault(id(leaf), name)
        for name, leaf in leaves.items()
        if isinstance(leaf, torch.Tensor)
    }
    return {as_text(name): as_text(owner) for name, owner in owners.items() if name != owner}


def _shallow(container: Any) -> Any:
    return container.values() if type(container) is dict else container


@observes("torch.export._trace:_export", "torch.export._trace:_export_for_training")
@observes("torch.export._draft_export:_export", required=False)
def _export(
    session: Session, mod: Any, args: Any = (), kwargs: Any = None, *_: Any, strict: bool = True, **__: Any
) -> Observation:
    scopes = session.thread().scopes
    if not scopes or scopes[-1].entry != "export":
        code = _code_of(mod)
        session.circumstances.exported.append(weakref.ref(mod))
        leaves = _leaves(code, args, kwargs, 1)
        aliases = {f"L['flat_args'][{i}]": name for i, name in enumerate(leaves)}
        yield from _compile(
            session,
            "export",
            session.label("export"),
            code,
            strict_export=bool(strict),
            aliases=aliases,
            repeated_inputs=_repeated(leaves),
            model_made=0 if code and is_users(code.co_filename) else _made(session),
        )


def _made(session: Session, variable: str = "") -> int:
    caller = _first_caller(wrapper_frame())
    made = argument_made(site_of(caller), variable) if caller else None
    return session.stacks.push([made]) if made else 0


@observes("torch.fx.experimental.proxy_tensor:_MakefxTracer.trace")
def _make_fx(session: Session, tracer: Any, f: Any, *args: Any) -> Observation:
    # Inside a compile, or a backward that is compiled late, make_fx is torch's own tool.
    thread = session.thread()
    if not thread.scopes and not thread.markers:
        code = _code_of(f)
        skip = int(isinstance(f, (torch.nn.Module, types.MethodType)))
        aliases = {f"input{i}": name for i, name in enumerate(_leaves(code, args, None, skip))}
        yield from _compile(session, "make_fx", session.label("make_fx"), code, aliases=aliases)


@observes("torch._dynamo.convert_frame:trace_frame")
def _attempt(session: Session, *_: Any, **__: Any) -> Observation:
    call = yield
    scopes = session.thread().scopes
    if scopes:
        finish_operators(session, scopes[-1])
    # Strict export strips the traceback before its compile ends.
    if scopes and scopes[-1].strict_export and call.error is not None and untraced_call(session, call.error):
        record_error(session, call.error)
    if isinstance(call.error, torch._dynamo.exc.RestartAnalysis):
        reason = call.error.restart_reason or type(call.error).__name__
        session.emit(None, {"phase": "dynamo"}, restart=pb.Restart(reason=as_text(reason, 500)))


def _is_known_better(session: Session, raised_at: list[Site], stack: int) -> bool:
    """On 2.11 an exception's stack ends with no columns. Dynamo has them while it is still at that place."""
    reading = [site[:3] for _, site in session.stacks.sites(stack)]
    return not raised_at[-1].end_column and reading == [site[:3] for site in reversed(raised_at)]


@observes("torch._dynamo.symbolic_convert:InstructionTranslatorBase.log_graph_break")
def _graph_break(session: Session, translator: Any, code_options: Any, reason: str, exc: Any) -> None:
    if not getattr(exc, "logged", False):
        scopes = session.thread().scopes
        if scopes:
            finish_operators(session, scopes[-1])
        place = session.locator.detailed(session.thread(), wrapper_frame())
        raised_at = [summarised(frame) for frame in getattr(exc, "real_stack", None) or ()]
        if raised_at and not _is_known_better(session, raised_at, place.get("stack", 0)):
            place["stack"] = session.stacks.push(raised_at)
        has_cause = any(type(each).__name__ != "Unsupported" for each in chain_of(exc))
        fact = pb.GraphBreak(
            reason=as_text(reason, 1000),
            error=record_error(session, exc) if has_cause else 0,
            type=as_text(getattr(exc, "gb_type", None) or "", 200),
            call=untraced_call(session, exc),
        )
        session.emit_with_syntax(None, place, graph_break=fact)


@observes("torch._dynamo.pgo:update_automatic_dynamic")
def _automatic_dynamic(session: Session, tx: Any, name: str, entry: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    scopes = session.thread().scopes
    if type(entry.scalar) is int and scopes and _ARGUMENT.fullmatch(name):
        # An int that stays constant never reaches the ShapeEnv.
        fact = pb.Input(source=name, real=session.encoder.value(entry.scalar))
        session.queue(session.thread(), None, {"phase": "dynamo", "input": fact})
    if call.error is not None or call.result == entry:
        return
    if (before := entry.render()) != (after := call.result.render()):
        for scope in session.thread().scopes[-1:]:
            scope.changed.add(name)
        session.emit(None, automatic_dynamic=pb.AutomaticDynamic(source=name, before=before, after=after))
