"""Why a symbol became a constant: the guard that specialized it, and the equalities that led there."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, places, syntax
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.symbolic.solving import passes
from shapediag_server.torchtext import sources

_NEAR = 16


@dataclass(frozen=True)
class Specialization:
    env: ShapeEnv
    symbol: str
    value: Expr
    # The guard at the root: it specialized a symbol to something that was always constant.
    root: int
    # The symbol that the root guard specialized.
    root_symbol: str
    # The guards that tie `symbol` to `root_symbol`, each with the equality that it forced.
    ties: tuple[tuple[int, Expr], ...]
    # The constant size that the root guard compared it with, where the traced graph shows one.
    partner: Size | None
    # A tie was deduced from equal values, and not recorded.
    inferred: bool = False

    @property
    def event(self) -> pb.Event:
        return self.env.trace.event(self.root)

    @property
    def maker(self) -> int:
        """The operator that was given the fixed size as a plain number. Its line is then the one to change."""
        trace, operator = self.env.trace, self.partner.operator if self.partner else 0
        is_given = any(trace.expr(each.constant) is self.value for each in trace.operator(operator).operands)
        return operator if is_given and places.innermost(trace, trace.operator(operator).stack) else 0

    @property
    def traced_in(self) -> int:
        """The operator by which an earlier make_fx wrote the value into the graph that is now being traced."""
        trace = self.env.trace
        if places.innermost(trace, self.event.stack) or not _runs_graph(trace, self.env.compile):
            return 0
        for operator, row in enumerate(trace.record.operators, 1):
            is_earlier = row.compile < self.env.compile and trace.compile(row.compile).entry == "make_fx"
            if is_earlier and any(trace.expr(each.constant) is self.value for each in row.operands):
                return operator
        return 0

    @property
    def place(self) -> Place | None:
        if operator := self.traced_in:
            return places.call_place(self.env.trace, self.env.trace.operator(operator).compile)
        if self.maker:
            return dataflow.operator_place(self.env.trace, self.maker)
        return places.event_place(self.env.trace, self.event)

    @property
    def static_twins(self) -> list[str]:
        """The static sizes of arguments that it may have been compared with. Those leave no trace of their own."""
        trace, value = self.env.trace, self.value.as_int
        if self.partner or value is None or trace.expr(self.event.guard.asked).op not in CONDITIONS:
            return []
        if syntax.has_number(self.place, value):
            return []
        return [
            sources.size(entered.source, dimension)
            for entered in (event.input for _, event in self.env.events("input"))
            if sources.is_argument(entered.source) and not sources.is_model_state(entered.source)
            for dimension, size in enumerate(entered.symbolic.sizes)
            if trace.expr(size) is self.value
        ]

    @property
    def static_twin(self) -> str:
        """The one whose tensor the line itself measures."""
        measured = syntax.measured(self.place)
        return next(
            (each for each in self.static_twins if self.env.spell(sources.holder(each)) in measured), ""
        )


def _runs_graph(trace: Trace, compile_id: int) -> bool:
    frame = next(trace.stack(trace.compile(compile_id).definition), None)
    return frame is not None and trace.file(frame.file).owner == pb.SourceFile.GENERATED


def specialization_of(env: ShapeEnv, symbol: str) -> Specialization | None:
    value = env.resolve(Expr.symbol(symbol))
    chain = env.replacement_chain(Expr.symbol(symbol))
    if value.symbols or value.op not in ("Integer", "Float") or not chain:
        return _by_range(env, symbol)
    trace = env.trace
    constant = next(
        (each for each in reversed(chain) if not trace.expr(trace.event(each).replacement.target).symbols),
        chain[-1],
    )
    ties = [(env.root(each), _equality(env, each)) for each in chain if each != constant]
    specialized, root, inferred = trace.event(constant).replacement.symbol, env.root(constant), False
    partner = None
    # A symbol may have been set equal to another that was already a constant. Then that one is the root.
    for _ in range(64):
        partner, earlier, guessed = _other_side(env, specialized, root)
        factors = [earlier] if earlier else _specializations_behind(env, specialized, root, partner)
        if not factors:
            break
        earlier, guessed, partner = factors[0], guessed or not earlier, None
        earlier_chain = env.replacement_chain(Expr.symbol(earlier), root)
        if not earlier_chain:
            break
        other = Expr("Mul", tuple(map(Expr.symbol, factors))) if factors[1:] else Expr.symbol(earlier)
        ties.append((root, Expr("Eq", (Expr.symbol(specialized), other))))
        ties += [(env.root(each), _equality(env, each)) for each in earlier_chain[:-1]]
        specialized, root = trace.event(earlier_chain[-1]).replacement.symbol, env.root(earlier_chain[-1])
        inferred |= guessed
    # The specializing line may have reached the symbol through another input that was tied to it.
    if (reached := _reached_through(env, specialized, root)) != specialized:
        ties += [
            (env.root(each), _equality(env, each))
            for each in env.replacement_chain(Expr.symbol(reached), root)
        ]
        specialized = reached
    if earlier_guard := _taken_before(env, specialized, root):
        root, partner = earlier_guard, None
    guards = (tie for tie in ties if tie[0] != root and trace.event(tie[0]).HasField("guard"))
    shown = tuple(sorted(dict.fromkeys(guards), key=lambda tie: tie[0]))
    return Specialization(env, symbol, value, root, specialized, shown, partner, inferred)


def _by_range(env: ShapeEnv, symbol: str) -> Specialization | None:
    """Under backed_size_oblivious torch leaves a symbol in place, with a range of one value."""
    lower, upper = env.bounds(symbol)
    root = env.root(env.ranges[symbol][-1]) if symbol in env.ranges else 0
    if lower is None or lower != upper or not env.trace.event(root).HasField("guard"):
        return None
    return Specialization(env, symbol, Expr.integer(lower), root, symbol, (), None)


def _taken_before(env: ShapeEnv, symbol: str, root: int) -> int:
    """An earlier guard that took the value of a formula, and left one size without torch's noticing."""
    value = env.hints.get(symbol)
    for guard in (each for each in env.guards_on([symbol]) if each < root and isinstance(value, int)):
        condition, asked = env.condition(guard), env.trace.expr(env.trace.event(guard).guard.asked)
        near = (passes(condition, {symbol: (value or 0) + step}) for step in range(-_NEAR, _NEAR + 1) if step)
        if asked.op not in CONDITIONS and condition.symbols == {symbol} and not any(near):
            return guard
    return 0


def _reached_through(env: ShapeEnv, symbol: str, guard: int) -> str:
    def same(expr: Expr) -> bool:
        return env.resolve(expr, guard) is Expr.symbol(symbol)

    sizes = [
        size for size in dataflow.operand_sizes(env.trace, env.trace.event(guard).operator) if same(size.expr)
    ]
    origin = dataflow.size_origin(env.trace, sizes[0], same).expr if sizes else None
    return origin.atom if origin is not None and origin.op == "Symbol" else symbol


def _equality(env: ShapeEnv, replacement: int) -> Expr:
    fact = env.trace.event(replacement).replacement
    return Expr("Eq", (Expr.symbol(fact.symbol), env.trace.expr(fact.target)))


def _other_side(env: ShapeEnv, symbol: str, guard: int) -> tuple[Size | None, str | None, bool]:
    """What the guard compared with: a constant size, or a symbol specialized before; and whether that is a guess."""
    trace, event = env.trace, env.trace.event(guard)
    asked = trace.expr(event.guard.asked)
    if asked.op not in ("Eq", "Ne"):
        return None, None, False
    number = next((side for side in asked.args if side.as_int is not None), None) or env.resolve(
        asked.args[0]
    )

    def same(expr: Expr) -> bool:
        return env.resolve(expr, guard) is number

    operator = event.operator or _comparison(env, asked)
    sizes = dataflow.operand_sizes(trace, operator)
    mine = [size for size in sizes if symbol in env.resolve(size.expr, guard).symbols]
    others = [size for size in sizes if same(size.expr)]
    others.sort(
        key=lambda size: (any(size.operator == each.operator for each in mine), not _aligned(size, mine))
    )
    for size in others[:1]:
        origin = dataflow.size_origin(trace, size, same)
        for candidate in (size, origin):
            if candidate.expr.symbols:
                return None, min(candidate.expr.symbols), False
        return origin, None, False
    # Dynamo reads a specialized size as a plain number, so only its value is left to go by.
    if number.as_int is None or not syntax.has_number(places.innermost(trace, event.stack), number.as_int):
        for name in reversed(env.births):
            if name != symbol and same(Expr.symbol(name)) and _specialized_by_force(env, name, guard):
                return None, name, True
    return None, None, False


def _specializations_behind(env: ShapeEnv, symbol: str, guard: int, fixed: Size | None) -> list[str]:
    """The one or two sizes, specialized earlier, from which the code made the tensor that has the fixed size."""
    trace, value = env.trace, env.hints.get(symbol)
    if (
        fixed is None
        or not isinstance(value, int)
        or trace.operator(fixed.operator).name in ("input", "constant")
    ):
        return []
    if syntax.has_number(dataflow.operator_place(trace, fixed.operator), value):
        return []
    forced = {
        name: hint
        for name, hint in env.hints.items()
        if name != symbol and _specialized_by_force(env, name, guard)
    }
    choices = itertools.chain(itertools.combinations(forced, 1), itertools.combinations(forced, 2))
    return next((list(each) for each in choices if math.prod(map(forced.__getitem__, each)) == value), [])


def _specialized_by_force(env: ShapeEnv, symbol: str, before: int) -> bool:
    """Whether its value was simply taken. One that matched a weight may equal another size by design."""
    chain = env.replacement_chain(Expr.symbol(symbol), before)
    return bool(chain) and env.trace.expr(env.trace.event(env.root(chain[-1])).guard.asked).op not in (
        "Eq",
        "Ne",
    )


def _aligned(size: Size, others: list[Size]) -> bool:
    return any(size.from_end == other.from_end for other in others)


def _comparison(env: ShapeEnv, asked: Expr) -> int:
    """The traced comparison that a branch then asked about."""
    made = dataflow.first_to_make(env, lambda expr: expr is asked)
    return made.operator if made else 0


def specializations(env: ShapeEnv) -> list[Specialization]:
    backed = (name for name in env.replacements if env.symbol(name).backed)
    return [specialization for name in backed if (specialization := specialization_of(env, name))]
