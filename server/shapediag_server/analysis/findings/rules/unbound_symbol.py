"""unknown_symbol: torch needed a symbol where nothing binds it."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import (
    Cause,
    Diagnosis,
    Inference,
    Part,
    Step,
    TorchsBug,
    compose,
)
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Inquiry, Option, Rewrite
from shapediag_server.analysis.model import dataflow, origins
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors import lost_symbols
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.torchtext import frames, sources

KIND = "unknown_symbol"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        if guard := lost_symbols.guard_without_source(failure):
            yield _ragged(failure, guard)
        if guard or not lost_symbols.lacks_symbol(failure):
            continue
        if (lost := lost_symbols.named_symbols(failure)) is None:
            yield _unrecorded(failure)
            continue
        env, symbol = lost.home, lost.symbols[0]
        fact, producing = (
            env.symbol(symbol),
            any(each.function == frames.PRODUCES_GUARDS for each in failure.calls),
        )
        if lost_symbols.is_pending(failure):
            found = _dropped_by_operator(failure, env, lost.symbols)
        elif not fact.backed and not failure.in_graph and producing:
            found = _guard_on_data(failure, env, symbol)
        elif sources.is_item(fact.source):
            found = _scalar_input(failure, env, symbol)
        elif _is_no_input(env, symbol):
            found = _no_input(failure, env, symbol)
        else:
            found = _cut_off(failure, env, symbol)
        yield found.plus(
            parts.explaining(failure, env.compile),
            parts.fact(env.trace, env.births[symbol]),
            f"torch calls it {symbol}, in ShapeEnv {env.id} of compile {env.trace.compile(env.compile).label}",
        )


def _ragged(failure: Failure, guard: int) -> Diagnosis:
    env, trace = failure.env, failure.trace
    symbol = min(
        name for name in env.condition(guard).symbols if sources.is_ephemeral(env.symbol(name).source)
    )
    asker = names.asker(trace, trace.event(guard))
    return compose(
        KIND,
        "not_an_input",
        f"{asker} guards on a size that is made inside the graph, where no guard can read it",
        parts.explaining(failure),
        parts.at_event(
            trace, env.births[symbol], "makes a size that no input supplies, such as a ragged one"
        ),
        parts.blame_event(trace, guard, f"{asker} asks about that size", *failure.stacks),
        failure.headline,
        TorchsBug("torch guards on a size that it made itself, so this is probably a bug in torch"),
        Advice("build that tensor outside the compiled function, and pass it in"),
        Advice(f"call {asker} on its dense values"),
    )


def _unrecorded(failure: Failure) -> Diagnosis:
    return compose(
        KIND,
        "unrecorded",
        "torch met a symbol that nothing binds",
        parts.explaining(failure),
        Step(failure.surfaced, "it surfaced here"),
        failure.headline,
        "the trace does not hold that symbol's birth, so the cause is unknown",
        Inquiry("start recording before the first compile or export of the program"),
    )


def _first_use(env: ShapeEnv, guards: list[int]) -> Part:
    return [parts.asking(env, each) for each in guards[:1]]


def _dropped_by_operator(failure: Failure, env: ShapeEnv, symbols: list[str]) -> Diagnosis:
    trace, birth = env.trace, env.trace.event(env.births[symbols[0]])
    operator = origins.asking_operator(trace, birth) or "an operator"
    count = counted(sum(not env.symbol(name).backed for name in symbols), "value")
    return compose(
        KIND,
        "unbound_data",
        f"{operator} reads {count} from data that its result does not give back",
        parts.blame(
            trace, env.birthplace(symbols[0]), f"{count} read from data here", birth.stack, *failure.stacks
        ),
        (
            parts.at_operator(trace, operand, "a 0-d tensor, which is then used as a number")
            for operand in dataflow.operands(trace, birth.operator)
            if any(value.is_tensor and not value.sizes for value in trace.result(operand))
        ),
        "a graph can bind such a value only if it is, by itself, a size or a result of the operator",
        Advice("in the fake kernel, make each new_dynamic_size() or item() a size of an output, or drop it")
        if origins.in_fake_kernel(trace, birth)
        else Advice(f"call .item() on each 0-d tensor yourself, and pass {operator} the numbers"),
    )


def _guard_on_data(failure: Failure, env: ShapeEnv, symbol: str) -> Diagnosis:
    name = names.symbol(env, symbol)
    return compose(
        KIND,
        "guard_on_data",
        f"guards were asked for over {name}, which no input supplies",
        parts.born(env, [symbol]),
        parts.blame_surfacing(failure, f"asks for guards over a value whose size involves {name}"),
        "guards run before the graph does, so they can read only its inputs",
        Advice(
            "produce guards from the graph's inputs alone, and leave out values with data-dependent sizes"
        ),
    )


def _scalar_input(failure: Failure, env: ShapeEnv, symbol: str) -> Diagnosis:
    name, place = names.symbol(env, symbol), env.birthplace(symbol)
    return compose(
        KIND,
        "scalar_input",
        f"the compiled code uses {name}, which nothing in the graph defines",
        Cause(place, f"{name} gets a symbol that the guards can read, and the graph cannot"),
        _first_use(env, env.asserts_on([symbol])),
        Step(failure.call, failure.headline),
        TorchsBug(
            "this is a bug in torch: the graph receives the 0-d tensor, but never binds the symbol to it"
        ),
        Rewrite("derived_item", place, name.removesuffix(".item()")),
    )


def _is_no_input(env: ShapeEnv, symbol: str) -> bool:
    birth = env.trace.event(env.births[symbol])
    inputs = tuple(each.name for each in compile_of(env.trace, env.compile).guard_set.inputs)
    supplied = any(source.startswith(inputs) for source in env.sources(symbol))
    return birth.symbol.backed and birth.stack_is_live and birth.phase != "runtime" and not supplied


def _no_input(failure: Failure, env: ShapeEnv, symbol: str) -> Diagnosis:
    dimension, place = sources.dimension_of(env.symbol(symbol).source), env.birthplace(symbol)
    what = f"dimension {dimension[1]} of a tensor" if dimension else "a value"
    stack = env.trace.event(env.births[symbol]).stack
    return compose(
        KIND,
        "not_an_input",
        f"a guard needs {what} that is not an input of the graph",
        parts.blame(env.trace, place, f"gives {what} a symbolic size", stack, *failure.stacks),
        _first_use(env, env.guards_on([symbol])),
        "guards can read only the compiled function's inputs, and this is not among them",
        Option("from_tensor", "static_shapes", "True", place)
        if dimension
        else Advice("use a plain int for it"),
        Advice("pass it in as an input"),
    )


def _cut_off(failure: Failure, env: ShapeEnv, symbol: str) -> Diagnosis:
    """The graph holds the symbol only inside a larger size, or not at all."""
    name = names.symbol(env, symbol)
    held = (expr for each in failure.held for expr in failure.expressions(each.value))
    composites = {expr for expr in held if symbol in expr.symbols and expr.args}
    remedy = Advice(
        f"pass {name} to that graph as an input of its own, or cut the graph where it is still a plain size"
    )
    if (made := dataflow.first_to_make(env, composites.__contains__)) is None:
        return compose(
            KIND,
            "unbound",
            f"torch needs {name} in a graph where nothing binds it",
            parts.born(env, [symbol]),
            _first_use(env, env.guards_on([symbol])),
            Step(failure.surfaced, failure.headline),
            "the trace does not show what kept it out of that graph, so the cause is unknown",
            remedy,
        )
    size = names.text(env, made.expr)
    return compose(
        KIND,
        "composite_size",
        f"a graph receives only {size}, and cannot recover {name} from it",
        parts.born(env, [symbol]),
        parts.blame_operator(env.trace, made.operator, f"makes a size of {size}"),
        Step(failure.surfaced, f"a graph that starts from that size needs {name}: {failure.headline}"),
        "generated code binds a symbol only from an input size that is that symbol alone",
        Inference("the first operator to make this size is taken for the one that passed it on"),
        remedy,
    )
