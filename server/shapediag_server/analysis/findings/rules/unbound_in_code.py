"""unknown_symbol, found by reading generated code: it holds whether or not that code ever ran."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite
from shapediag_server.analysis.model import dataflow
from shapediag_server.analysis.model.errors import lost_symbols
from shapediag_server.analysis.model.errors.failures import failures
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.analysis.wording import names
from shapediag_server.torchtext import sources


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for trace in program.processes:
        raised = _raised_in(trace)
        # Symbols that one line reads are lost together.
        firsts: dict[tuple[int, str], int] = {}
        for event_id, event in trace.events("unbound"):
            if event.compile not in raised:
                firsts.setdefault((event.compile, event.unbound.code), event_id)
        found: dict[object, Diagnosis] = {}
        for (compile_id, _), event_id in firsts.items():
            new = _unbound(trace, event_id)
            key = new.title, new.root
            found[key] = found.get(key, new).plus(
                parts.concerning(trace, compile_id), parts.fact(trace, event_id)
            )
        yield from found.values()


def _raised_in(trace: Trace) -> set[int]:
    """The compiles whose code did run and raise. The error has its own diagnosis."""
    found = set()
    for failure in filter(lost_symbols.lacks_symbol, failures(trace)):
        lost = lost_symbols.named_symbols(failure)
        found |= {failure.event.compile or failure.env.compile, lost.home.compile if lost else 0}
    return found


def _unbound(trace: Trace, event_id: int) -> Diagnosis:
    event = trace.event(event_id)
    env, fact = environment(trace, event.environment), event.unbound
    name, direction = names.symbol(env, fact.name), "backward" if event.phase == "backward" else "forward"
    return compose(
        "unknown_symbol",
        "unbound_in_generated_code",
        f"the generated {direction} code uses {name}, and never defines it",
        _origin(env, event_id, name),
        [parts.asking(env, guard) for guard in env.asserts_on([fact.name])[:1]],
        f"Inductor's {fact.function}() has the line: {fact.code}",
        f"running that line raises NameError: name '{fact.name}' is not defined",
        # A simulation runs no generated code, so there the program's survival proves nothing.
        severity="error" if trace.header.simulated else "warning",
        subject=f"{direction} {name}",
    )


def _origin(env: ShapeEnv, event_id: int, name: str) -> Iterator[Part]:
    fact = env.trace.event(event_id).unbound
    if sources.is_item(env.symbol(fact.name).source):
        place = env.birthplace(fact.name)
        yield Cause(place, f"{name} gets a symbol that the generated code does not receive")
        yield Rewrite("derived_item", place, name.removesuffix(".item()"))
        return
    composites = set(map(env.trace.expr, fact.held_in))
    if made := dataflow.first_to_make(env, composites.__contains__):
        note = f"makes a size of {names.text(env, made.expr)}; a graph that receives only that cannot recover {name}"
        yield parts.blame_operator(env.trace, made.operator, note)
        yield Inference("the first operator to make this size is taken for the one that passed it on")
    known = fact.name in env.births
    yield parts.born(env, [fact.name]) if known else parts.at_event(env.trace, event_id, "compiled here")
    yield Advice(f"make {name} static, or pass it to the compiled function as an input of its own")
