"""Each recorded fact as a sentence in the user's names."""

from __future__ import annotations

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.heuristics import heuristic_behind
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv, bound
from shapediag_server.analysis.model.specializations import specialization_of
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import arithmetic, brief, listed, range_text

_STATUS = {
    pb.Guard.SUPPRESSED: " (suppressed: never checked)",
    pb.Guard.FROZEN: " (after the guards were frozen: never checked)",
}


def narrate(env: ShapeEnv, event_id: int) -> tuple[Place | None, str]:
    trace = env.trace
    event = trace.event(event_id)
    if event.HasField("symbol"):
        place, note = birth(env, event.symbol.name)
        return place, f"{note}; torch calls it {event.symbol.name}"
    from_inputs = event.WhichOneof("fact") in ("reuse", "constant", "input")
    place = places.call_place(trace, event.compile) if from_inputs else places.event_place(trace, event)
    if (
        event.HasField("replacement")
        and (specialization := specialization_of(env, event.replacement.symbol))
        and specialization.maker
    ):
        place = specialization.place
    phase = "" if event.phase in ("dynamo", "export", "make_fx") else f" [{event.phase}]"
    return place, _sentence(env, event) + phase


def birth(env: ShapeEnv, symbol: str) -> tuple[Place | None, str]:
    fact, name, place = env.symbol(symbol), names.symbol(env, symbol), env.birthplace(symbol)
    declaration = fact.declaration
    if not fact.source and not fact.backed:
        return place, f"{name} is read from data here, so its value is unknown while tracing"
    value = f" (it is {env.hints[symbol]})" if symbol in env.hints else ""
    if env.asked_by_name(symbol):
        how = f"{declaration.how}({declaration.name!r})" if declaration.name else declaration.how
        return places.innermost(env.trace, declaration.stack) or place, f"{how} makes {name} dynamic{value}"
    if declaration.how == "automatic":
        return place, f"{name} changed between calls, so torch made it symbolic{value}"
    return place, f"{name} becomes symbolic here{value}"


def _launch(env: ShapeEnv, event: pb.Event) -> str:
    given = ", ".join(f"{name} = {value}" for name, value in names.kernel_arguments(env, event))
    whose = "your Triton kernel" if event.kernel.user_defined else "the kernel"
    lines = places.fused_lines(env.trace, event)
    fused = f"; it fuses {listed([brief(each) for each in lines], 4)}" if len(lines) > 1 else ""
    return f"{whose} {event.kernel.name} gets {given or 'no symbolic size'}{fused}"


def _sentence(env: ShapeEnv, event: pb.Event) -> str:
    trace = env.trace

    def text(expression_id: int) -> str:
        return names.text(env, env.original(trace.expr(expression_id)))

    match event.WhichOneof("fact"):
        case "reuse":
            sizes = f"{env.spell(event.reuse.source)} and {names.symbol(env, event.reuse.symbol)}"
            return f"{sizes} are equal, so they share a symbol (duck sizing)"
        case "constant":
            return f"{env.spell(event.constant.source)} is {event.constant.value}, which torch treats as a constant"
        case "input":
            return f"{env.spell(event.input.source)} enters with this layout"
        case "guard":
            verb = "asserts at run time" if event.guard.runtime_assert else "guards on"
            status = _STATUS.get(event.guard.status, "")
            condition, purpose = text(event.guard.expression), ""
            if heuristic := heuristic_behind(trace, event):
                condition = names.text(env, heuristic.threshold) if heuristic.threshold else condition
                purpose = f", for {heuristics.name(heuristic)}"
            elif event.triton_parameter:
                purpose = (
                    f", for `{event.triton_parameter}`, a tl.constexpr argument of {event.triton_kernel}"
                )
            return f"{names.asker(trace, event)} {verb} {condition}{purpose}{status}"
        case "kernel":
            return _launch(env, event)
        case "unbound":
            name = names.symbol(env, event.unbound.name)
            return f"generated code reads {name} and never binds it: {event.unbound.code}"
        case "replacement":
            return f"{names.symbol(env, event.replacement.symbol)} is replaced by {text(event.replacement.target)}"
        case "range":
            fact = event.range
            limits = bound(trace, fact.lower), bound(trace, fact.upper)
            return f"now {range_text(names.symbol(env, fact.symbol), *limits)}"
        case "divisibility":
            return f"now {text(event.divisibility.expression)} is known to be 0"
        case "assumption":
            return f"{text(event.assumption.expression)} is assumed to be {event.assumption.value}, with no check"
        case "guess":
            return f"{text(event.guess.expression)} is guessed to be {text(event.guess.value)}, from the example's data"
        case "undecided":
            return f"{names.asker(trace, event)} cannot decide {text(event.undecided.expression)}"
        case "arithmetic":
            step = event.arithmetic
            outcome = "divides by zero" if step.raised else "is 0 for these inputs"
            return f"{arithmetic(text(step.left), step.op, text(step.right))} {outcome}"
        case "simplification":
            work = event.simplification
            return f"sympy simplifies {text(work.before)} to {text(work.after)} in {work.elapsed_ns / 1e6:.1f} ms"
    return "an event that this version does not know"
