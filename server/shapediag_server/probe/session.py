"""The state of one recording. None of it is kept on torch's objects, or keeps them alive."""

from __future__ import annotations

import os
import threading
import time
import traceback
import types
import weakref
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import context
from shapediag_server.probe.encoding import Encoder
from shapediag_server.probe.log import Log
from shapediag_server.probe.patching import WRAPPER_FILE, wrapper_frame
from shapediag_server.probe.stacks import Site, Stacks
from shapediag_server.probe.syntax import SyntaxRows


@dataclass(eq=False)
class EnvState:
    """What has been recorded of one ShapeEnv. Keys are sympy objects, and values event ids."""

    id: int
    compile: int
    births: dict[Any, int] = field(default_factory=dict)
    ranges: dict[Any, Any] = field(default_factory=dict)
    bounds: dict[Any, list[int]] = field(default_factory=dict)
    replacements: dict[Any, Any] = field(default_factory=dict)
    replaced_by: dict[Any, int] = field(default_factory=dict)
    guards: dict[Any, int] = field(default_factory=dict)
    guard_stacks: dict[Any, int] = field(default_factory=dict)
    asserts: int = 0
    divisible: set[Any] = field(default_factory=set)
    # By source name: the event that gave it a symbol or a constant, and its Input event.
    sources: dict[str, int] = field(default_factory=dict)
    inputs: dict[str, int] = field(default_factory=dict)
    # The declaration of an unbacked input whose symbol is being made.
    declaring: Any = None
    # Whatever is recorded only the first time it happens.
    seen: dict[Any, int] = field(default_factory=dict)


@dataclass(eq=False)
class Scope:
    """A compile that is under way."""

    id: int
    entry: str
    # The wrapper's frame: everything further out belongs to the caller.
    frame: types.FrameType | None
    started_ns: int
    strict_export: bool = False
    # Whether torch runs the function eagerly if it cannot trace it.
    may_fall_back: bool = False
    # As in the Compile row.
    aliases: dict[str, str] = field(default_factory=dict)
    envs: list[weakref.ref[Any]] = field(default_factory=list)
    environment: int = 0
    # Operators whose results are not known yet.
    unfinished: list[tuple[Any, int, int]] = field(default_factory=list)
    custom_operators: set[int] = field(default_factory=set)
    # The sources that torch has seen change between calls.
    changed: set[str] = field(default_factory=set)
    # By source name: what the user declared for the input's dimensions.
    marks: dict[str, dict[int, tuple[str, int]]] = field(default_factory=dict)
    # The sources that the final shape guards read.
    inputs: tuple[str, ...] = ()
    tracing: Any = None
    translator: Any = None


@dataclass(eq=False)
class CachedGraph:
    """What is needed to tell why a later call cannot use a graph."""

    compile: int
    inputs: tuple[str, ...]
    # Guards that compare an argument with a literal, each with the user's stack that read it.
    checks: list[tuple[str, list[Site]]]


@dataclass(eq=False)
class Step:
    """A piece of symbolic reasoning that is under way."""

    name: str
    env: EnvState
    expr: Any
    started_ns: int
    inner_ns: int = 0
    simplifications: list[int] = field(default_factory=list)
    # The event that whatever happens next in this step follows from.
    cause: int = 0


@dataclass(eq=False)
class ThreadState:
    ident: int
    # torch's own stack of compile events for this thread.
    markers: list[str]
    scopes: list[Scope] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # The frames that Dynamo was last reading, less the innermost, each with the id of the stack up to it.
    traced: list[tuple[Any, int]] = field(default_factory=list)
    replaying: int = 0
    creating_symbol: int = 0
    # While guards are being produced: the text of each expression printed, and what it came from.
    printed: dict[str, tuple[Any, Any]] | None = None
    # While guards are being produced: by its place in torch's list, a violation's source and guard.
    violating: dict[int, tuple[str, Any]] = field(default_factory=dict)
    # What torch has found against the user's declarations, and is about to raise.
    violations: list[pb.Violation] = field(default_factory=list)

    def dynamo_state(self) -> tuple[Any, Any]:
        if self.ident == threading.get_ident():
            return torch._guards.TracingContext.try_get(), context.current_translator()
        scope = self.scopes[-1] if self.scopes else None
        return (scope.tracing, scope.translator) if scope else (None, None)


class Session:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.log = Log(path)
        self.lock = threading.RLock()
        self.active = True
        self.process = os.getpid()
        self.started_ns = time.perf_counter_ns()
        self.recorder_ns = 0
        self.stacks = Stacks(self.log)
        self.syntax = SyntaxRows(self.log, self.stacks)
        self.encoder = Encoder(self.log, self._known_environment)
        self.envs: weakref.WeakKeyDictionary[Any, EnvState] = weakref.WeakKeyDictionary()
        self.operator_ids: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.threads: dict[int, ThreadState] = {}
        # How many exports and make_fx traces are running the user's code, in any thread.
        self.running = 0
        self.entries: Counter[str] = Counter()
        # By torch's guard manager, so that it goes when torch drops the graph.
        self.cached: weakref.WeakKeyDictionary[Any, CachedGraph] = weakref.WeakKeyDictionary()
        self.uninteresting_files: Any = None
        # Where dimensions were declared: by (id of tensor, dimension), or by a Dim's name.
        self.declarations: dict[Any, tuple[str, int, Any]] = {}
        self.errors: dict[tuple[int, str, str], int] = {}
        self.repeats: dict[int, list[int]] = {}
        self.watchdog: threading.Thread | None = None
        self._local = threading.local()

    def thread(self) -> ThreadState:
        state: ThreadState | None = getattr(self._local, "state", None)
        markers = torch._dynamo.utils.get_chromium_event_logger().get_stack()
        if state is None:
            self._hide_wrappers()
            state = self._local.state = ThreadState(threading.get_ident(), markers)
        state.markers = markers
        return state

    def _hide_wrappers(self) -> None:
        """torch makes this set on first use and imports Dynamo for it, so it waits for the first event."""
        from torch.fx.experimental.symbolic_shapes import uninteresting_files

        started = time.perf_counter_ns()
        self.uninteresting_files = uninteresting_files()
        # torch was about to spend this time itself.
        self.recorder_ns -= time.perf_counter_ns() - started
        self.uninteresting_files.add(WRAPPER_FILE)

    def now(self) -> int:
        return time.perf_counter_ns() - self.started_ns

    def fault(self, where: str, error: Exception) -> None:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        self.log.gap(
            f"the recorder failed at {where.partition(':')[2] or where}: {type(error).__name__}: {error}"
            f" ({os.path.basename(origin.filename)}:{origin.lineno})"
        )

    def label(self, entry: str) -> str:
        self.entries[entry] += 1
        return f"{entry}/{self.entries[entry] - 1}"

    def env(self, shape_env: Any) -> EnvState:
        """An environment's state. One made outside any compile gets a compile of its own."""
        state = self.envs.get(shape_env)
        if state is None:
            scopes = self.thread().scopes
            if scopes:
                compile_id = scopes[-1].id
                scopes[-1].envs.append(weakref.ref(shape_env))
            else:
                compile_id = self.log.add(
                    "compiles",
                    label=self.label("standalone"),
                    entry="standalone",
                    caller=self.stacks.users(wrapper_frame()),
                    start_ns=self.now(),
                )
            torch_context = torch._guards.CompileContext.try_get()
            row = self.log.add(
                "environments", compile=compile_id, attempt=getattr(torch_context, "attempt", 0)
            )
            state = self.envs[shape_env] = EnvState(row, compile_id)
        return state

    def _known_environment(self, shape_env: Any) -> int:
        state = self.envs.get(shape_env) if shape_env is not None else None
        return state.id if state else 0

    def running_operator(self, thread: ThreadState) -> int:
        """In export and make_fx, the newest operator, if it has no result yet."""
        unfinished = thread.scopes[-1].unfinished
        if unfinished and unfinished[-1][0].op != "placeholder" and "val" not in unfinished[-1][0].meta:
            return unfinished[-1][1]
        return 0

    def emit(self, env: EnvState | None, place: dict[str, Any] | None = None, **fields: Any) -> int:
        """Write a fact at once, with where it happened."""
        thread = self.thread()
        if place is None:
            place = context.detailed(self, thread, wrapper_frame())
        event = self.queue(thread, env, {**place, **fields})
        self.log.flush()
        return event

    def emit_with_syntax(self, env: EnvState | None, place: dict[str, Any], **fields: Any) -> int:
        """Write a fact that a finding may point at."""
        self.syntax.note(place.get("stack", 0), place.get("instruction", ""))
        return self.emit(env, place, **fields)

    def queue(self, thread: ThreadState, env: EnvState | None, fields: dict[str, Any]) -> int:
        """Add an event that may wait for the next fact."""
        scope = thread.scopes[-1] if thread.scopes else None
        fields.setdefault("compile", scope.id if scope else env.compile if env else 0)
        fields.setdefault("environment", env.id if env else scope.environment if scope else 0)
        if "cause" not in fields:
            fields["cause"] = next((step.cause for step in reversed(thread.steps) if step.cause), 0)
        return self.log.add("events", time_ns=self.now(), **fields)

    def flush(self) -> None:
        for event, (count, self_ns) in self.repeats.items():
            self.log.add("repeats", event=event, count=count, self_ns=self_ns)
        self.repeats.clear()
        self.log.flush()
