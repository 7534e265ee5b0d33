"""How a line specializes a size, and what to write instead. Several kinds of finding share this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server import known_repairs
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Inference, Part
from shapediag_server.analysis.findings.help import marking
from shapediag_server.analysis.findings.help.backend_remedies import REMEDIES
from shapediag_server.analysis.findings.suggestions import (
    Advice,
    Context,
    Inquiry,
    Option,
    Rewrite,
    Suggestion,
)
from shapediag_server.analysis.model import dataflow, origins, places
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.constructs import construct_of
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.heuristics import heuristic_behind
from shapediag_server.analysis.model.specializations import Specialization
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import show
from shapediag_server.torchtext import settings, symbols


class _Words(NamedTuple):
    # It may hold {name}, {value} and {who}.
    effect: str
    # A known repair, by its name.
    remedy: str | Advice


_PLAIN = "needs a plain number, so it specializes {name} to {value}"
_OTHER_OPERATORS = Advice("write it with other operators, since this is a limit of torch")
WITHOUT_LOOKUP = Advice("compute the value instead of looking it up while torch.compiler.is_compiling()")
# What these ask for is a size's remedy.
_NOT_FOR_FLOATS = ("python", "operator", "backend", "fixed_size")
_WORDS = {
    "f_string": _Words(
        "formatting {name} into a string specializes it to {value}, even if the string is never shown",
        "unformatted_size",
    ),
    "loop": _Words(
        "a Python loop over {name} is unrolled, which specializes it to {value}", "vectorized_loop"
    ),
    "dict_key": _Words(
        "using {name} as a key specializes it to {value}",
        WITHOUT_LOOKUP,
    ),
    "sequence": _Words(
        "indexing or building a Python sequence with {name} specializes it to {value}",
        Advice("use a tensor in place of the list or tuple"),
    ),
    "len": _Words("len() must return a plain int, so it specializes {name} to {value}", "shape_for_len"),
    "int": _Words(f"int() {_PLAIN}", "symbolic_int"),
    "float": _Words(f"float() {_PLAIN}", "symbolic_float"),
    "math": _Words(f"this function of math {_PLAIN}", "symbolic_math"),
    "numpy": _Words(f"NumPy {_PLAIN}", Advice("use torch or plain arithmetic here")),
    "python": _Words(
        f"this code {_PLAIN}",
        Advice("keep the size symbolic: use arithmetic, torch.sym_* or tensor operations"),
    ),
    "scale_factor": _Words(
        f"interpolate's scale_factor {_PLAIN}", Advice("give interpolate size= in place of scale_factor=")
    ),
    "int_schema": _Words(
        "{who} declares this argument as int, which specializes {name} to {value}", "symint_schema"
    ),
    "triton_constexpr": _Words(
        "{who} is a tl.constexpr, which specializes {name} to {value}", "no_constexpr"
    ),
    "backward_formula": _Words(
        "torch's backward formula {who} " + _PLAIN,
        Advice(
            "this is a limit of torch: write the operation with others, or call it on a tensor that needs no gradient"
        ),
    ),
    "backend": _Words(
        "{who} " + _PLAIN,
        Inquiry("compile with backend='aot_eager' to confirm that only the backend needs it"),
    ),
    "unrolled_operator": _Words(
        "{who} returns one tensor for each piece, which specializes {name} to {value}",
        Advice("use reshape, unfold or slices, whose number of results does not depend on the size"),
    ),
    "operator": _Words("{who} " + _PLAIN, _OTHER_OPERATORS),
    "comparison": _Words(
        "this comparison goes the same way only when {name} is {value}",
        Advice("remove the comparison, or move it outside the compiled code"),
    ),
    "bounds": _Words(
        "together with what is already known, this leaves {name} only the value {value}",
        Advice("loosen one of the two bounds"),
    ),
    "fixed_size": _Words(
        "{who} fits only when {name} is {value}",
        Advice(
            "take the sizes on this line from the tensor: a literal fixes them,"
            " and so does an int that torch holds constant"
        ),
    ),
}


def mechanism(specialization: Specialization) -> str:
    trace = specialization.env.trace
    found = construct_of(trace, specialization.root).mechanism
    if specialization.traced_in:
        return "traced_constant"
    if specialization.static_twin:
        return "static_size"
    if found != "fixed_size" or specialization.partner is None:
        return found
    return "parameter_size" if dataflow.is_weight(trace, specialization.partner.operator) else "static_size"


def is_validation(trace: Trace, guard: int) -> bool:
    """Whether the code itself refuses other sizes. No remedy may take such a check away."""
    fact = trace.event(guard).guard
    is_test = construct_of(trace, guard).mechanism in ("comparison", "bounds")
    is_own = not origins.asking_operator(trace, trace.event(guard))
    return is_test and is_own and (fact.otherwise_raises or fact.stated)


def remedies(trace: Trace, guard: int) -> tuple[Suggestion, ...]:
    """What to write in place of the construct that needed a plain number."""
    event, construct = trace.event(guard), construct_of(trace, guard).mechanism
    if construct == "backend" and (heuristic := heuristic_behind(trace, event)):
        return REMEDIES[heuristic.slug]
    if is_validation(trace, guard):
        return ()
    loop = settings.WHILE_LOOPS.get(origins.asking_operator(trace, event))
    if loop and construct == "operator" and trace.compile(event.compile).entry == "export":
        call = places.call_place(trace, event.compile)
        return Context(loop, call, cost="the exported program cannot be trained"), _OTHER_OPERATORS
    remedy = _WORDS[construct].remedy
    if isinstance(remedy, Advice):
        return (remedy,)
    argument = _who(trace, event, construct) if "{}" in known_repairs.named(remedy).help else ""
    return (Rewrite(remedy, places.innermost(trace, event.stack), argument),)


def ties(specialization: Specialization) -> Iterator[Part]:
    trace = specialization.env.trace
    for guard, equality in specialization.ties:
        note = f"{names.asker(trace, trace.event(guard))} forces {names.text(specialization.env, equality)}"
        yield parts.at_event(trace, guard, note)


def chain(specialization: Specialization) -> Iterator[Part]:
    """A specialization's cause, the links that lead to it, and its remedies."""
    env, trace, event = specialization.env, specialization.env.trace, specialization.event
    construct, name, value = (
        construct_of(trace, specialization.root),
        names.symbol(env, specialization.root_symbol),
        show(specialization.value),
    )
    who, heuristic = _who(trace, event, construct.mechanism), heuristic_behind(trace, event)
    effect = _WORDS[construct.mechanism].effect.format(name=name, value=value, who=who)
    place, suggested = places.cause_place(trace, event), remedies(trace, specialization.root)
    if construct.mechanism == "backend" and heuristic:
        effect += f" ({heuristics.name(heuristic)})"
    if construct.mechanism == "fixed_size" and specialization.partner is not None:
        partner = names.size(env, specialization.partner)
        effect = f"{who} matches {name} with {partner}, a fixed size, which specializes it to {value}"
        suggested = (_unfix(specialization, specialization.partner),)
        if specialization.maker:
            yield (
                parts.at_event(trace, specialization.root, effect),
                parts.fact(trace, operator=specialization.maker),
            )
            place, effect = (
                specialization.place,
                f"fixes {partner} at {value}, from a number that torch holds constant",
            )
            suggested = (
                Advice(f"take this size from the tensor that has {name}, and not from a plain number"),
            )
        elif not dataflow.is_input(trace, specialization.partner.operator):
            yield parts.at_operator(trace, specialization.partner.operator, f"{partner} is fixed here")
    source = env.symbol(specialization.root_symbol).source
    if symbols.is_float(specialization.root_symbol) and source and construct.mechanism in _NOT_FOR_FLOATS:
        suggested = (parts.as_tensor(env, source),)
    if twin := specialization.static_twin:
        effect = (
            f"compares {name} with {env.spell(twin)}, which is still static, and so specializes it to {value}"
        )
        suggested = tuple(_made_dynamic(specialization, twin))
        yield Inference("the line reads that size, and it has the same value")
    elif twins := listed(map(env.spell, specialization.static_twins), 2):
        yield f"{twins} is static, and {value} too: if this compares with it, make it dynamic as well"
    elif is_validation(trace, specialization.root):
        yield f"the other branch raises, so eager too accepts only {value}"
    if operator := specialization.traced_in:
        place, effect = (
            specialization.place,
            f"make_fx writes the example's {value} into its graph, as a constant",
        )
        suggested = (Option("make_fx", "tracing_mode", '"symbolic"', place),)
        yield parts.at_operator(trace, operator, f"the graph gets {value} for this line")
        yield Inference("the constant in that graph has the value to which the size was specialized")
    if event.guard.replayed:
        place, effect = None, f"a guard from the compile cache specializes {name} to {value}"
        suggested = (Inquiry("record again with empty caches"),)
    yield ties(specialization)
    yield parts.blame(trace, place, effect, event.stack, trace.compile(event.compile).caller)
    yield parts.fact(trace, specialization.root), heuristic and heuristics.meaning(heuristic), suggested
    if construct.mechanism == "int_schema":
        yield f"the schema is {trace.operator(event.operator).schema}"
    for change in env.ranges.get(specialization.root_symbol, ()) if construct.mechanism == "bounds" else ():
        if (bounding := env.root(change)) < specialization.root and trace.event(bounding).HasField("guard"):
            yield parts.at_event(trace, bounding, f"here {names.guard(env, bounding)}")
    if specialization.inferred:
        yield Inference("the two sizes were linked because their values are equal")
    if construct.guessed:
        yield Inference("the construct was told from the text of its line")


def _who(trace: Trace, event: pb.Event, construct: str) -> str:
    if construct == "triton_constexpr":
        named = f"argument `{event.triton_parameter}` of {event.triton_kernel}"
        return named if event.triton_parameter else "an argument of this kernel"
    return names.asker(trace, event) if construct == "backend" else origins.asking_operator(trace, event)


def is_by_design(specialization: Specialization) -> bool:
    return is_validation(specialization.env.trace, specialization.root) and not specialization.static_twin


def _made_dynamic(specialization: Specialization, source: str) -> Iterator[Suggestion]:
    env, compiled = specialization.env, compile_of(specialization.env.trace, specialization.env.compile)
    if compiled.row.entry == "compile":
        yield from filter(None, [marking.marks([marking.Size(compiled, source)], "maybe_mark_dynamic")])
        yield Option("torch.compile", "dynamic", "True")
    else:
        yield Advice(f"declare {env.spell(source)} as you do {names.symbol(env, specialization.root_symbol)}")


def _unfix(specialization: Specialization, partner: Size) -> Advice:
    env = specialization.env
    if dataflow.is_input(env.trace, partner.operator) and not dataflow.is_weight(env.trace, partner.operator):
        return Advice(f"make {names.size(env, partner)} dynamic too")
    when = f"if {names.symbol(env, specialization.root_symbol)} should vary"
    return Advice("slice the fixed tensor to it or build that tensor from it", when=when)
