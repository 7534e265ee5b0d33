"""The guards that a declared call can break without being refused."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import origins
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.declared import declared_ranges, declared_ties
from shapediag_server.analysis.model.export.guard_effects import effect
from shapediag_server.analysis.model.export.runtimes import Runtime, runtimes
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.requirements import is_required
from shapediag_server.symbolic.solving import Point, Solver, Undecided, fails, relation
from shapediag_server.torchtext import sources

_SECONDS = 5.0


@dataclass(frozen=True)
class UncheckedGuard:
    runtime: Runtime
    # The runtime's own, or an export that torch.onnx.export gave up for one with a narrower declaration.
    compile: Compile
    guard: int
    effect: str
    # The symbols of a call that runs although it breaks the guard, as near to the example as was found.
    call: Point
    # Only a call with a size of 1 does.
    needs_one: bool


@dataclass(frozen=True)
class UncheckedGuards:
    found: list[UncheckedGuard] = field(default_factory=list)
    # Each compile with a guard that the solver could not judge.
    undecided: list[Compile] = field(default_factory=list)


def unchecked_guards(program: Program) -> UncheckedGuards:
    every = UncheckedGuards()
    for runtime in (each for compiled in program.compiles for each in runtimes(compiled)):
        for compiled in (each for each in (*runtime.abandoned, runtime.compile) if each.guard_set_event):
            search = _Search(runtime, compiled)
            every.found.extend(search.run())
            every.undecided.extend([compiled] if search.undecided else [])
    return every


class _Search:
    def __init__(self, runtime: Runtime, compiled: Compile) -> None:
        env = self._env = compiled.env
        self._runner, self._compiled, self._solver = runtime, compiled, Solver(_SECONDS)
        self._example = {name: value for name, value in env.hints.items() if isinstance(value, int)}
        late = runtime.own_guards if compiled is runtime.compile else []
        self._guards = {
            each: env.condition(each)
            for each in (*(each for each in env.guards if each < compiled.end_event), *late)
            if env.condition(each).symbols <= self._example.keys()
        }
        self._given = [*declared_ties(env), *self._unchanging(), *self._checked()]
        self.undecided = False

    def _unchanging(self) -> Iterator[Expr]:
        """The model's own numbers are no part of a call."""
        for name, value in self._example.items():
            source = self._env.symbol(name).source
            if not self._env.asked_by_name(name) and (
                sources.is_model_state(source) or sources.is_layout(source)
            ):
                yield relation("Eq", Expr.symbol(name), value)

    def _checked(self) -> Iterator[Expr]:
        symbols = {source: Expr.symbol(name) for source, name in self._compiled.symbol_of.items()}
        for expr in (each.expr for each in self._runner.checks):
            if expr.symbols and expr.symbols <= symbols.keys():
                yield expr.substitute(symbols)

    def run(self) -> Iterator[UncheckedGuard]:
        """A call goes wrong at the first guard that it breaks, so it must pass those before."""
        env = self._env
        effects = {each: effect(self._runner, env, each) for each in self._guards}
        required = [each for each in self._guards if is_required(env, each)]
        declared = [
            each for each in required if origins.origin_of(env.trace, "condition", each) == "declaration"
        ]
        with_effect = [each for each in self._guards if effects[each]]
        for guard in with_effect:
            earlier = [each for each in (*with_effect, *required) if each < guard]
            choices = [[*earlier, *required]]
            if effects[guard] in ("branch", "number"):
                # What is required further on may be so only in this branch, or only for this number.
                choices.append([*earlier, *declared])
            for least, holding in ((least, each) for least in (2, 1) for each in choices):
                if call := self._breaking(guard, holding, least):
                    yield UncheckedGuard(
                        self._runner, self._compiled, guard, effects[guard], call, least == 1
                    )
                    break

    def _breaking(self, guard: int, holding: list[int], least: int) -> Point | None:
        facts = sorted(
            [*self._given, *(self._guards[each] for each in sorted(set(holding)))], key=lambda e: e.size
        )
        conditions = [*declared_ranges(self._env, least), *facts, fails(self._guards[guard])]
        try:
            found = self._solver.find(conditions, self._example)
        except Undecided:
            self.undecided = True
            return None
        return found and (self._solver.closest(conditions, self._example) or found)
