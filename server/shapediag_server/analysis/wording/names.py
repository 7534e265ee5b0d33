"""torch's symbols, sizes and conditions under the names that the user wrote."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.tracefile.trace import UNKNOWN
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.recompiles.guard_failures import Check, Miss
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording.abbreviation import abbreviated
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import clip, show
from shapediag_server.symbolic.solving import passes
from shapediag_server.torchtext import operators, sources, symbols

_MAX_CODE = 40
_MAX_PLAIN = 56


def symbol(env: ShapeEnv, name: str) -> str:
    known = env.trace.view(_by_environment)
    if env.id not in known:
        known[env.id] = _choose(env)
    return known[env.id].get(env.original(Expr.symbol(name)).atom, name)


def text(env: ShapeEnv, expr: Expr, limit: int = 120) -> str:
    if (flag := flag_in(env, expr)) and symbol(env, flag) != flag:
        return f"{symbol(env, flag)} is {'true' if passes(expr, {flag: 1}) else 'false'}"
    return show(expr, lambda name: symbol(env, name), limit)


def flag_in(env: ShapeEnv, expr: Expr) -> str:
    """The symbol, if this asks for nothing but a bool that was read from data. torch holds one as `u0 == 1`."""
    if expr.op not in ("Eq", "Ne") or len(expr.symbols) != 1 or any(side.args for side in expr.args):
        return ""
    (name,) = expr.symbols
    results = env.trace.result(env.trace.event(env.births.get(name, 0)).operator)
    return name if any(env.trace.expr(each.scalar) is _as_flag(name) for each in results) else ""


def _as_flag(name: str) -> Expr:
    return Expr("Eq", (Expr.symbol(name), Expr.integer(1)))


def guard(env: ShapeEnv, event_id: int) -> str:
    return at(env, event_id, env.condition(event_id))


def at(env: ShapeEnv, event_id: int, expr: Expr, limit: int = 120) -> str:
    """What an event is about. If that is long, in the variables that its line has."""
    plain = text(env, expr, limit)
    if len(plain) <= _MAX_PLAIN:
        return plain
    sizes = frozenset(
        name for name in expr.symbols if env.symbol(name).backed and (env.bounds(name)[0] or 0) > 0
    )
    variables = _variables(env, event_id)
    sizes |= {name for name in variables.values() if ".shape[" in name}
    brief = abbreviated(env.resolve(expr, event_id), variables, sizes)
    return min(plain, text(env, brief, limit), key=lambda each: (" ... " in each, len(each)))


def _variables(env: ShapeEnv, event_id: int) -> dict[Expr, str]:
    trace, held = env.trace, env.trace.event(event_id).variables
    # An input's name means the input, also where a line has put another tensor under it.
    taken = {symbol(env, name).partition(".")[0] for name in env.births}
    named = [(each.value.scalar, each.name) for each in held] + [
        (size, f"{each.name}.shape[{dimension}]")
        for each in held
        if each.name not in taken
        for dimension, size in enumerate(each.value.sizes)
    ]
    formulas = (
        (env.resolve(env.original(trace.expr(each)), event_id), name) for each, name in reversed(named)
    )
    return {formula: name for formula, name in formulas if formula.args and not symbols.is_symbol(name)}


def briefly(needed: Condition, limit: int = 120) -> str:
    """As `condition`, or as `guard` where that is long."""
    env, plain = needed.compile.env, condition(needed, limit)
    if (
        len(plain) <= _MAX_PLAIN
        or needed.kind != "condition"
        or not env.trace.event(needed.event).HasField("guard")
    ):
        return plain
    return at(env, needed.event, env.condition(needed.event), limit)


def condition(needed: Condition, limit: int = 120) -> str:
    spell = needed.compile.env.spell
    return clip(spell(needed.text), limit) if needed.expr is UNKNOWN else show(needed.expr, spell, limit)


def values(miss: Miss, failed: Condition) -> str:
    """The values that failed a condition."""
    found = sorted(failed.expr.symbols & miss.values.keys())
    return listed(f"{miss.cached.env.spell(name)} is {miss.values[name]}" for name in found)


def point(env: ShapeEnv, call: Mapping[str, int], guard_id: int) -> str:
    """The sizes of a call that a guard is about, and any others that are not as in the example."""
    about = env.condition(guard_id).symbols
    shown = [
        name for name in env.births if name in call and (name in about or call[name] != env.hints.get(name))
    ]
    shown.sort(key=lambda name: name not in about)
    return listed(
        f"{symbol(env, name)} is {call[name]}"
        for name in shown
        if sources.is_argument(env.symbol(name).source)
    )


def failed(miss: Miss, conditions: list[Condition], checks: list[Check]) -> list[str]:
    return [
        *(briefly(each, 60) for each in conditions),
        *(clip(miss.cached.env.spell(each.text), 80) for each in checks),
    ]


def size(env: ShapeEnv, which: Size) -> str:
    """A size of an input by the input's name; any other by the variable or the code that makes it."""
    row = env.trace.operator(which.operator)
    if row.name == "input":
        holder = env.spell(
            row.source if "[" in row.source else dataflow.export_source(env.trace, which.operator)
        )
    else:
        holder = _holder(dataflow.operator_place(env.trace, which.operator))
    if which.dimension is None:
        return text(env, which.expr) if row.name == "input" or not holder else holder
    if holder:
        return f"{holder}.shape[{which.dimension}]"
    if dataflow.is_weight(env.trace, which.operator):
        return f"dimension {which.dimension} of a weight"
    return f"dimension {which.dimension} of the result of {operators.short_name(row.name)}"


def asker(trace: Trace, event: pb.Event) -> str:
    """Who asked for a guard, as the subject of a sentence."""
    operator = origins.asking_operator(trace, event)
    if event.guard.replayed:
        return "a guard replayed from the compile cache"
    if event.phase == "backend":
        return "the backend"
    if event.phase in origins.BACKEND_PHASES:
        return "Inductor's backward" if event.phase == "backward" else "Inductor"
    if operators.is_backward(operator):
        return f"the backward formula {operator}"
    if operator:
        return f"the fake kernel of {operator}" if origins.in_fake_kernel(trace, event) else operator
    return "this check" if event.guard.stated else "this line"


def kernel_arguments(env: ShapeEnv, launch: pb.Event) -> tuple[tuple[str, str], ...]:
    return tuple(
        (each.name, text(env, env.original(env.trace.expr(each.value.scalar))))
        for each in launch.kernel.arguments
    )


def _holder(place: Place | None) -> str:
    variables = syntax.assigned_names(place) if syntax.code(place) else []
    return variables[0] if len(variables) == 1 else _code(place)


def _code(place: Place | None) -> str:
    """The code at `place`, if it is short enough to stand for its value."""
    code = syntax.code(place)
    if not code or len(code) > _MAX_CODE:
        return ""
    return code if syntax.is_atom(place) else f"({code})"


def _by_environment(trace: Trace) -> dict[int, dict[str, str]]:
    return {}


def _choose(env: ShapeEnv) -> dict[str, str]:
    chosen: dict[str, str] = {}
    at_place: dict[tuple[str, int, int], list[str]] = defaultdict(list)
    for name, event_id in env.births.items():
        event = env.trace.event(event_id)
        if event.symbol.source:
            chosen[name] = env.spell(event.symbol.source)
        elif name not in env.renamings and event.phase in ("dynamo", "export", "make_fx") and event.operator:
            place = _made_at(env.trace, event.operator)
            at_place[(*places.line_key(place), place.column if place else 0)].append(name)
    for born_together in at_place.values():
        for position, name in enumerate(born_together):
            chosen[name] = _computed(env, name, position, len(born_together)) or name
    # A line that runs several times makes several values.
    totals, seen = Counter(chosen.values()), Counter[str]()
    for name, words in chosen.items():
        if totals[words] > 1:
            seen[words] += 1
            chosen[name] = f"{words}#{seen[words]}"
    return chosen


def _computed(env: ShapeEnv, name: str, position: int, count: int) -> str:
    trace, wanted = env.trace, Expr.symbol(name)
    operator = trace.event(env.births[name]).operator
    place, results = _made_at(trace, operator), trace.result(operator)
    variables, whole = syntax.assigned_names(place), _code(place)
    for index, value in enumerate(results):
        for dimension, each in enumerate(value.sizes):
            if trace.expr(each) is wanted:
                part = f"{whole}[{index}]" if whole and len(results) > 1 else whole
                tensor = (
                    variables[index] if len(variables) == len(results) and _is_last(trace, operator) else part
                )
                return tensor and f"{tensor}.shape[{dimension}]"
    if not any(trace.expr(value.scalar) in (wanted, _as_flag(name)) for value in results):
        return ""
    called = syntax.called_name(place)
    if called == "tolist" and len(variables) != count:
        holder = variables[0] if len(variables) == 1 else whole
        return holder and f"{holder}[{position}]"
    if called in ("item", "tolist", "int"):
        return variables[position % len(variables)] if variables else whole
    # torch read the number itself, from a tensor that was used as one.
    read = dataflow.operands(trace, operator)
    holder = _holder(_made_at(trace, read[0])) if len(read) == 1 else ""
    return holder and f"{holder}.item()"


def _made_at(trace: Trace, operator: int) -> Place | None:
    return places.innermost(trace, trace.operator(operator).stack)


def _is_last(trace: Trace, operator: int) -> bool:
    """Without columns, only a line's last operator is known to make the value that is assigned."""
    exact = bool(syntax.code(_made_at(trace, operator)))
    return exact or trace.operator(operator + 1).stack != trace.operator(operator).stack
