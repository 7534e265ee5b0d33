"""Cached graphs that a call could not use, with the sizes that the call passed."""

from __future__ import annotations

import ast
import functools
from collections import OrderedDict
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection.frames import Site, parse_formatted, summarised
from shapediag_server.probe.inspection.lookup import MISSING, follow
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import CachedGraph
from shapediag_server.torchtext import reasons, sources

_MAX_KEYS = 64
# torch's usual recompile limit, so that under it every graph is kept.
_MAX_FAILURES = 8


@functools.lru_cache(maxsize=2048)
def _parsed(source: str) -> ast.expr | None:
    try:
        return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _value(source: str, names: dict[str, Any]) -> Any:
    return follow(_parsed(source), lambda name: names.get(name, MISSING))


@functools.lru_cache(maxsize=2048)
def _comparison(guard: str) -> reasons.Comparison | None:
    """A guard on an int, a flag, None or a length."""
    found = reasons.comparison_in(guard)
    return found if found and not found.is_float else None


def _guard_stack(session: Session, cached: CachedGraph, reason: str) -> int:
    """The line that read the guarded value, which torch prints with a guard that is not on shapes."""
    sites = parse_formatted(reason)
    if not sites and (comment := reasons.site_in(reason)):
        path = session.stacks.known_path(comment[0])
        sites = [Site(path, *comment[1:])] if path else []
    # The printed stack has no columns, and the one that it was printed from may.
    guard = sources.spell(reasons.guard_of(reason))
    for text, read_at in cached.checks:
        if sites and read_at and read_at[-1][:2] == sites[-1][:2] and sources.spell(text) == guard:
            sites[-1] = read_at[-1]
    return session.stacks.push(sites)


@observes("torch._dynamo.convert_frame:DynamoOutput.build_guards")
def _guards_built(session: Session, output: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    scopes = session.thread().scopes
    if call.error is not None or not scopes:
        return
    checks = [
        (text, [summarised(frame) for frame in guard.user_stack or ()])
        for guard in output.tracer_output.output_graph.guards
        for text in guard.code_list or ()
        # Submodules and globals have thousands of guards that seldom fail. torch's own reason covers them.
        if text.startswith(("L[", "len(L[")) and "._modules[" not in text and _comparison(text)
    ]
    roots = {"L": dict(output.tracer_output.output_graph.local_scope)}
    keys = {text: found for text, _ in checks if (found := _keys(text, roots)) is not None}
    session.cached[call.result.guard_manager] = CachedGraph(scopes[-1].id, scopes[-1].inputs, checks, keys)


def _keys(text: str, roots: dict[str, Any]) -> list[str] | None:
    """If a guard is on the length of a dict of names, those."""
    check = _comparison(text)
    value = _value(check.source, roots) if check and check.of_length else None
    is_small = type(value) in (dict, OrderedDict) and len(value or ()) <= _MAX_KEYS
    return [as_text(key, 80) for key in value or () if type(key) is str] if is_small else None


def _now(text: str, roots: dict[str, Any]) -> str | None:
    """If a guard that compares with a literal fails, what the value is now. A string's text is not kept."""
    check = _comparison(text)
    if check is None:
        return None
    value = _value(check.source, roots)
    if check.of_length:
        value = len(value) if type(value) in (list, tuple, dict, OrderedDict) else MISSING
    if value is MISSING:
        return None
    now = repr(value) if type(value) in (int, bool, type(None)) else f"a {type(value).__name__}"
    comparable = type(value) in (int, bool) or check.literal == "None"
    return now if comparable and now != check.literal else None


def _is_telling(session: Session, reason: str) -> bool:
    """A call fails every cached graph, the last used first. Past a few, only a new sort of reason is kept."""
    for scope in session.thread().scopes[-1:]:
        sort = reasons.without_numbers(reasons.guard_of(reason))
        if len(scope.failed) >= (2 * _MAX_FAILURES if sort not in scope.failed else _MAX_FAILURES):
            return False
        scope.failed.append(sort)
    return True


@observes("torch._dynamo.guards:get_guard_fail_reason_helper")
def _failed(
    session: Session, guard_manager: Any, f_locals: Any, compile_id: Any, *_: Any, **__: Any
) -> Observation:
    call = yield
    # New guards are checked against their own call through this function too.
    if call.error is not None or "build_guards" in session.thread().markers:
        return
    cached = session.cached.get(guard_manager, CachedGraph(0, (), []))
    reason = call.result.removeprefix(f"{compile_id}: ")
    if not _is_telling(session, reason):
        return
    fact = pb.GuardFailure(cached_compile=cached.compile, reason=as_text(reason, 4000))
    variables = dict(f_locals)
    roots = {"L": variables, "G": guard_manager.global_scope["G"]}
    wanted = [(source, roots) for source in cached.inputs]
    if named := reasons.source_in(reason):
        wanted.append((named, {**variables, "G": roots["G"]}))
    # One call fails each cached graph with the same values.
    given = next((scope.given for scope in session.thread().scopes[-1:]), {})
    for source, names in wanted:
        if (key := (source, id(roots["G"]))) not in given:
            value = _value(source, names)
            given[key] = None if value is MISSING else session.encoder.value(value)
        if given[key] is not None:
            fact.values.add(name=source, value=given[key])
    known = next((scope.values_now for scope in session.thread().scopes[-1:]), {})
    for text, sites in cached.checks:
        if text not in known:
            known[text] = _now(text, roots)
        if (now := known[text]) is not None:
            check = fact.checks.add(text=as_text(text), now=as_text(now), stack=session.stacks.push(sites))
            if text in cached.keys and (keys := _keys(text, roots)) is not None:
                check.added.extend(key for key in keys if key not in cached.keys[text])
                check.removed.extend(key for key in cached.keys[text] if key not in keys)
    for check in fact.checks:
        session.syntax.note(check.stack)
    session.emit_with_syntax(
        None, {"phase": "guards", "stack": _guard_stack(session, cached, reason)}, guard_failure=fact
    )
