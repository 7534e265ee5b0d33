"""The guards for which an exported program refuses sizes that were declared."""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass, field

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import origins
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.declared import declared_ties
from shapediag_server.analysis.model.export.exports import input_guards
from shapediag_server.analysis.model.export.runtimes import MODULE, is_onnx_step, runtimes
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.requirements import is_required, requirement
from shapediag_server.analysis.model.shape_envs import ShapeEnv, bound, within
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.symbolic.solving import Point, Solver, Undecided, fails, passes, relation

# On a processor: for the solver, and in all. Each guard is judged against all others, and there may be hundreds.
_SECONDS, _MOST_SECONDS = 5.0, 20.0
# Just past the usual lengths of blocks and tables.
_TRIED = tuple(2**power + 1 for power in range(1, 14))


@dataclass(frozen=True)
class Narrowing:
    compile: Compile
    guard: int
    # The symbols of a declared call that it refuses, as near to the example as could be found.
    refused: Point
    # It was found by trying a few sizes, after the solver gave up.
    is_tried: bool = False


@dataclass(frozen=True)
class Narrowings:
    found: list[Narrowing] = field(default_factory=list)
    # Each export with a guard that the solver could not judge.
    undecided: list[Compile] = field(default_factory=list)


def narrowings(program: Program) -> Narrowings:
    every = Narrowings()
    exported = () if program.is_saved else program.exported
    for compiled in (each for each in exported if not is_onnx_step(each)):
        search = _Search(compiled)
        every.found.extend(each for each in search.run() if not _runs_unchecked(each))
        every.undecided.extend([compiled] if search.undecided else [])
    return every


def _runs_unchecked(narrowing: Narrowing) -> bool:
    """Whether the program was made into a module with no guard function, which takes that call."""
    compiled, point = narrowing.compile, narrowing.refused
    values = {source: point[name] for source, name in compiled.symbol_of.items() if name in point}
    return any(
        runtime.kind == MODULE and all(passes(each.expr, values) is not False for each in runtime.checks)
        for runtime in runtimes(compiled)
    )


def declared_sizes(env: ShapeEnv, least: int = 2) -> list[Expr]:
    """As conditions. Where a declaration reaches below `least`, it counts from there."""
    conditions = []
    for name in (each for each in env.births if each in env.hints and isinstance(env.hints[each], int)):
        fact, (lower, upper) = env.symbol(name), env.declared(name)
        if fact.backed and (value := env.resolve(Expr.symbol(name)).as_int) is not None:
            # A specialization is a finding of its own.
            conditions.append(relation("Eq", Expr.symbol(name), value))
        elif env.asked_by_name(name):
            conditions += within(name, max(lower or 0, least), upper)
        else:
            conditions += within(name, bound(env.trace, fact.lower), bound(env.trace, fact.upper))
    return [*conditions, *declared_ties(env)]


class _Search:
    def __init__(self, compiled: Compile) -> None:
        env = self._env = compiled.env
        self._compiled, self._solver = compiled, Solver(_SECONDS)
        self._example = {name: value for name, value in env.hints.items() if isinstance(value, int)}
        self._guards = {
            each: env.condition(each)
            for each in env.guards
            if env.trace.event(each).guard.status == pb.Guard.LIVE
            and env.condition(each).symbols <= self._example.keys()
        }
        self._required = {each for each in self._guards if is_required(env, each)}
        self.undecided = False

    def run(self) -> list[Narrowing]:
        """From the last guard back, so that of two that say the same, the first is blamed."""
        found, deadline, every = [], time.thread_time() + _MOST_SECONDS, dict(self._guards)
        for guard in reversed([each for each in input_guards(self._compiled) if each in self._guards]):
            if guard in self._required:
                continue
            if time.thread_time() > deadline:
                self.undecided = True
                break
            others = [each for each in self._guards if each != guard]
            refused = self._refused(guard, others, 2) or self._refused(guard, others, 1)
            if refused is None and not self._is_shape_rule(guard):
                # What is required further on may be so only in this branch, or only for this number.
                refused = self._refused(
                    guard, [each for each in others if each < guard or each not in self._required], 2
                )
            if refused is None:
                del self._guards[guard]
            else:
                found.append(Narrowing(self._compiled, guard, refused))
        return found[::-1] or (self._by_trying(every) if self.undecided else [])

    def _by_trying(self, guards: dict[int, Expr]) -> list[Narrowing]:
        """Where the solver gave up: a declared call that passes every required guard, and fails another."""
        env, declared = self._env, declared_sizes(self._env)
        resolved = {name: env.resolve(Expr.symbol(name)) for name in self._example}
        free = sorted({name for each in resolved.values() for name in each.symbols} & self._example.keys())
        inputs = [each for each in input_guards(self._compiled) if each in guards]
        for size, name in itertools.product(_TRIED, free):
            point = {key: value_of(each, self._example | {name: size}) for key, each in resolved.items()}
            sizes = {key: each for key, each in point.items() if isinstance(each, int)}
            if not all(passes(each, sizes) for each in declared):
                continue
            results = {each: passes(each, sizes) for each in set(guards.values())}
            failed = [each for each in inputs if results[guards[each]] is False]
            if failed and all(results[guards[each]] for each in self._required):
                guard = min(failed, key=self._is_shape_rule)
                if all(passes(each, sizes) for each in requirement(env, guard)):
                    return [Narrowing(self._compiled, guard, sizes, is_tried=True)]
        return []

    def _is_shape_rule(self, guard: int) -> bool:
        trace = self._env.trace
        asked = trace.expr(trace.event(guard).guard.asked)
        return asked.op in CONDITIONS and origins.origin_of(trace, "condition", guard) == "operator"

    def _refused(self, guard: int, others: list[int], least: int) -> Point | None:
        holding = sorted((self._guards[each] for each in others), key=lambda each: each.size)
        conditions = [*declared_sizes(self._env, least), *holding, fails(self._guards[guard])]
        conditions += requirement(self._env, guard)
        try:
            found = self._solver.find(conditions, self._example)
        except Undecided:
            self.undecided = True
            return None
        return found and (self._solver.closest(conditions, self._example) or found)
