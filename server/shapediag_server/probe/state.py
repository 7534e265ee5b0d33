"""What a recording remembers. None of it is kept on torch's objects, or keeps them alive."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.frames import Site
from shapediag_server.probe.inspection.modes import Modes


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
    # Each condition that torch took a default for, with the default.
    assumed: set[tuple[Any, bool]] = field(default_factory=set)
    # By source name: the event that gave it a symbol or a constant, and its Input event.
    sources: dict[str, int] = field(default_factory=dict)
    inputs: dict[str, int] = field(default_factory=dict)
    # By source name: each input as it is traced.
    entered: dict[str, pb.Value] = field(default_factory=dict)
    has_spec: bool = False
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
    may_fall_back: Callable[[], bool] | None = None
    # As in the Compile row.
    aliases: dict[str, str] = field(default_factory=dict)
    envs: list[weakref.ref[Any]] = field(default_factory=list)
    environment: int = 0
    # Operators whose results are not known yet.
    unfinished: list[tuple[Any, int, int]] = field(default_factory=list)
    custom_operators: set[int] = field(default_factory=set)
    # The sorts of reason for which its call failed the cached graphs that were recorded.
    failed: list[str] = field(default_factory=list)
    # By the text of a cached graph's check: the value that fails it in this call, if one does.
    values_now: dict[str, str | None] = field(default_factory=dict)
    # By source and the id of the globals: the values that it was called with, as far as the cached graphs read them.
    given: dict[tuple[str, int], pb.Value | None] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    # The sources that torch has seen change between calls.
    changed: set[str] = field(default_factory=set)
    # By source name: what the user declared for the input's dimensions.
    marks: dict[str, dict[int, tuple[str, int]]] = field(default_factory=dict)
    # The sources that the final shape guards read.
    inputs: tuple[str, ...] = ()
    # As in the Enforcement event.
    size_read: int = 0
    # Whether Inductor's code for it checks the sizes of its inputs.
    asserts_sizes: bool = False
    # The node that Dynamo is running, and what was worked out about its place. One node may ask hundreds of questions.
    running: Any = None
    about_running: dict[str, Any] = field(default_factory=dict)
    # The tracer that made that node, with its tracing context and outermost translator.
    tracer: Any = None
    tracing: Any = None
    translator: Any = None


@dataclass(eq=False)
class CachedGraph:
    """What is needed to tell why a later call cannot use a graph."""

    compile: int
    inputs: tuple[str, ...]
    # Guards that compare an argument with a literal, each with the user's stack that read it.
    checks: list[tuple[str, list[Site]]]
    # By the guard on its length: the keys of a dict.
    keys: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Resume:
    """The instruction that broke a graph."""

    site: Site
    # Whether it leaves a value on the stack.
    has_result: bool


@dataclass(eq=False)
class Circumstances:
    """What a traceback no longer shows of the call that failed."""

    # Those of the newest compile.
    modes: Modes | None = None
    # Weak references to the modules that were exported.
    exported: list[weakref.ref[Any]] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Step:
    """A piece of symbolic reasoning that is under way."""

    name: str
    thread: ThreadState
    shape_env: Any
    expr: Any
    started_ns: int
    # The recorder's own clock at the start.
    own_ns: int
    inner_ns: int = 0
    simplifications: tuple[int, ...] = ()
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
    # While a ShapesSpec is turned into asserts: the stack at which the user wrote that part of it.
    declared_at: int = 0
    # While guards are being produced: the text of each expression printed, and what it came from.
    printed: dict[str, tuple[Any, Any]] | None = None
    # While guards are being produced: by its place in torch's list, a violation's source and guard.
    violating: dict[int, tuple[str, Any]] = field(default_factory=dict)
    # What torch has found against the user's declarations, and is about to raise.
    violations: list[pb.Violation] = field(default_factory=list)

    def cause(self) -> int:
        """The event that what happens now follows from."""
        for step in reversed(self.steps):
            if step.cause:
                return step.cause
        return 0

    def running_operator(self) -> int:
        """In export and make_fx, the newest operator, if it has no result yet."""
        unfinished = self.scopes[-1].unfinished
        if unfinished and unfinished[-1][0].op != "placeholder" and "val" not in unfinished[-1][0].meta:
            return unfinished[-1][1]
        return 0
