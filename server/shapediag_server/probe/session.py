"""One recording: its tables, the state of each thread and ShapeEnv, and the writing of events."""

from __future__ import annotations

import os
import threading
import time
import traceback
import weakref
from collections import Counter
from typing import Any

import torch

from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.inspection.owners import WRAPPER_FILE
from shapediag_server.probe.locating.locator import Locator
from shapediag_server.probe.locating.operator_ids import OperatorIds
from shapediag_server.probe.output.encoding import Encoder
from shapediag_server.probe.output.log import Log
from shapediag_server.probe.output.stacks import Stacks
from shapediag_server.probe.output.syntax import SyntaxRows
from shapediag_server.probe.state import CachedGraph, Circumstances, EnvState, Resume, ThreadState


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
        # The one that was last asked for, which is nearly always the next too.
        self._newest: tuple[weakref.ref[Any], EnvState] | None = None
        self.operator_ids = OperatorIds()
        self.locator = Locator(self.stacks, self.encoder, self.operator_ids)
        # Those that are compiling.
        self.threads: dict[int, ThreadState] = {}
        # How many exports and make_fx traces are running the user's code, in any thread.
        self.running = 0
        self.entries: Counter[str] = Counter()
        # By torch's guard manager, so that it goes when torch drops the graph.
        self.cached: weakref.WeakKeyDictionary[Any, CachedGraph] = weakref.WeakKeyDictionary()
        # By the code that goes on after it.
        self.resumes: weakref.WeakKeyDictionary[Any, Resume] = weakref.WeakKeyDictionary()
        self.uninteresting_files: Any = None
        # Where dimensions were declared: by (id of tensor, dimension), or by a Dim's name.
        self.declarations: dict[Any, tuple[str, int, Any]] = {}
        self.errors: dict[tuple[int, str, str], tuple[int, weakref.ref[BaseException] | None]] = {}
        # By torch's compile id: the newest compile with it, and the ids of the functions that it has CUDA graphs for.
        self.labelled: dict[str, tuple[int, list[int]]] = {}
        self.repeats: dict[int, list[int]] = {}
        self.watchdog: threading.Thread | None = None
        self.circumstances = Circumstances()
        self._local = threading.local()

    def thread(self) -> ThreadState:
        if state := self.threads.get(threading.get_ident()):
            return state
        state = getattr(self._local, "state", None)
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
        if self._newest is not None and self._newest[0]() is shape_env:
            return self._newest[1]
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
            settings = getattr(shape_env, "settings", None)
            torch_context = torch._guards.CompileContext.try_get()
            row = self.log.add(
                "environments",
                compile=compile_id,
                attempt=getattr(torch_context, "attempt", 0),
                defers_guards=bool(getattr(settings, "prefer_deferred_runtime_asserts_over_guards", False)),
            )
            state = self.envs[shape_env] = EnvState(row, compile_id)
        self._newest = weakref.ref(shape_env), state
        return state

    def _known_environment(self, shape_env: Any) -> int:
        if shape_env is None:
            return 0
        is_newest = self._newest is not None and self._newest[0]() is shape_env
        return self.env(shape_env).id if is_newest or shape_env in self.envs else 0

    def emit(self, env: EnvState | None, place: dict[str, Any] | None = None, **fields: Any) -> int:
        """Write a fact at once, with where it happened."""
        thread = self.thread()
        self.operator_ids.catch_up()
        if place is None:
            place = self.locator.detailed(thread, wrapper_frame())
        event = self.queue(thread, env, {**place, **fields})
        self.log.flush()
        return event

    def emit_with_syntax(self, env: EnvState | None, place: dict[str, Any], **fields: Any) -> int:
        """Write a fact that a finding may point at."""
        self.syntax.note(place.get("stack", 0), place.get("instruction", ""))
        return self.emit(env, place, **fields)

    def queue(self, thread: ThreadState, env: EnvState | None, fields: dict[str, Any]) -> int:
        """Add an event that may wait for the next fact."""
        return self.log.add("events", **self.situated(thread, env, fields))

    def situated(self, thread: ThreadState, env: EnvState | None, fields: dict[str, Any]) -> dict[str, Any]:
        """An event's fields, with its compile, environment, cause and time."""
        scope = thread.scopes[-1] if thread.scopes else None
        fields.setdefault("compile", scope.id if scope else env.compile if env else 0)
        fields.setdefault("environment", env.id if env else scope.environment if scope else 0)
        if "cause" not in fields:
            fields["cause"] = thread.cause()
        fields["time_ns"] = self.now()
        return fields

    def flush(self) -> None:
        for event, (count, self_ns) in self.repeats.items():
            self.log.add("repeats", event=event, count=count, self_ns=self_ns)
        self.repeats.clear()
        self.log.flush()
