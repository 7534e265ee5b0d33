"""How a line pins a size, in words, and what to write instead. Shared by two kinds of finding."""

from __future__ import annotations

import re
from typing import NamedTuple

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis import dataflow, origins, places
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.heuristics import heuristic_behind
from shapediag_server.analysis.pins import Pin
from shapediag_server.symbolic.parsing import CONDITIONS


class Mechanism(NamedTuple):
    slug: str
    # These two may hold {name}, {value} and {operator}.
    what: str
    help: str


_PLAIN = "needs a plain number, so it pins {name} to {value}"
_F_STRING = Mechanism(
    "f_string",
    "formatting {name} into a string pins it to {value}, even if the string is never shown",
    "take the size out of the message, or build the message only when the check fails",
)
_LOOP = Mechanism(
    "loop",
    "a Python loop over {name} is unrolled, which pins it to {value}",
    "replace the loop with tensor operations, or compile only its body and loop outside",
)
_DICT_KEY = Mechanism(
    "dict_key",
    "using {name} as a key pins it to {value}",
    "compute the value instead of looking it up while torch.compiler.is_compiling()",
)
_SEQUENCE = Mechanism(
    "sequence",
    "indexing or building a Python sequence with {name} pins it to {value}",
    "use a tensor in place of the list or tuple",
)
_CALLS = {
    "len": Mechanism(
        "len", "len() must return a plain int, so it pins {name} to {value}", "use .shape[0] instead of len()"
    ),
    "int": Mechanism("int", "int() " + _PLAIN, "drop the int(), or use torch.sym_int"),
    "float": Mechanism("float", "float() " + _PLAIN, "drop the float(), or use torch.sym_float"),
    "math": Mechanism(
        "math",
        "this function of math " + _PLAIN,
        "use arithmetic that stays symbolic (n ** 0.5, //, torch.sym_max), or compute it on a tensor",
    ),
    "np": Mechanism("numpy", "NumPy " + _PLAIN, "use torch or plain arithmetic here"),
    "range": _LOOP,
    "str": _F_STRING,
    "repr": _F_STRING,
    "print": _F_STRING,
}
_SCHEMA = Mechanism(
    "int_schema",
    "{operator} declares this argument as int, which pins {name} to {value}",
    "declare the argument as SymInt in the schema of {operator}",
)
_BACKWARD = Mechanism(
    "backward_formula",
    "torch's backward formula {operator} " + _PLAIN,
    "this is a limit of torch: write the operation with others, or call it on a tensor that needs no gradient",
)
_CONSTEXPR = Mechanism(
    "triton_constexpr",
    "ARGUMENT is a tl.constexpr, which pins {name} to {value}",
    "remove tl.constexpr from ARGUMENT; if it is a block size, fix it and loop over the blocks",
)
_BACKEND = Mechanism(
    "backend",
    "{operator} " + _PLAIN,
    "compile with backend='aot_eager' to confirm that only the backend needs it",
)
_UNROLLS = Mechanism(
    "unrolled_operator",
    "{operator} returns one tensor for each piece, which pins {name} to {value}",
    "use reshape, unfold or slices, whose number of results does not depend on the size",
)
_OPERATOR = Mechanism(
    "operator", "{operator} " + _PLAIN, "this is a limit of torch: write it with other operators"
)
_COMPARISON = Mechanism(
    "comparison",
    "this comparison goes the same way only when {name} is {value}",
    "remove the comparison, or move it outside the compiled code",
)
_SQUEEZED = Mechanism(
    "bounds",
    "together with what is already known, this leaves {name} only the value {value}",
    "loosen one of the two bounds",
)
_REQUIRED = Mechanism(
    "fixed_size",
    "{operator} fits only when {name} is {value}",
    "take the sizes on this line from the tensor: a literal fixes them, and so does an int that torch holds constant",
)
_PYTHON = Mechanism(
    "python",
    "this code " + _PLAIN,
    "keep the size symbolic: use arithmetic, torch.sym_* or tensor operations",
)
_CALLED = re.compile(r"(?:[\w.]+ = )?(\w+)[.(]")


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def mechanism_of(trace: Trace, guard: int) -> Mechanism:
    event = trace.event(guard)
    operator, row = origins.asking_operator(trace, event), trace.operator(event.operator)
    asked = trace.expr(event.guard.asked)
    functions = set(places.torch_functions(trace, event))
    files = " ".join(places.torch_files(trace, event.torch_stack))
    place = places.innermost(trace, event.stack)
    code, line = places.span(place), place.source.strip() if place else ""
    if origins.origin_of(trace, "condition", guard) == "backend":
        if heuristic := heuristic_behind(trace, event):
            return Mechanism("backend", f"{_BACKEND.what} ({heuristic.name})", _literal(heuristic.help))
        return _BACKEND
    if "triton_kernel_wrap" in files or any("specialize_symbolic" in name for name in functions):
        named = f"argument `{event.triton_parameter}` of {event.triton_kernel}"
        argument = _literal(named) if event.triton_parameter else "an argument of this kernel"
        return Mechanism(*(words.replace("ARGUMENT", argument) for words in _CONSTEXPR))
    if "Backward" in operator:
        return _BACKWARD
    if asked.op in ("Lt", "Le", "Gt", "Ge"):
        return _SQUEEZED
    if asked.op in CONDITIONS:
        return _REQUIRED if operator else _COMPARISON
    if operator and not operator.startswith("math.") and not origins.in_fake_kernel(trace, event):
        if re.search(r"[(,] ?int(?:\[\d*\])?\?? ", row.schema):
            return _SCHEMA
        if line.startswith("for ") and operator in ("unbind", "__iter__"):
            return _LOOP
        return _UNROLLS if operator in ("unbind", "split", "chunk", "tensor_split", "tolist") else _OPERATOR
    if event.instruction.startswith(("FORMAT_", "BUILD_STRING", "CONVERT_VALUE")) or ".format(" in code:
        return _F_STRING
    if (called := _CALLED.match(code)) and called[1] in _CALLS:
        return _CALLS[called[1]]
    if event.instruction in ("GET_ITER", "FOR_ITER", "UNPACK_SEQUENCE") or re.search(r"\bfor .+ in ", line):
        return _LOOP
    if "dicts.py" in files or "hashable" in files or any("hash" in name for name in functions):
        return _DICT_KEY
    if "lists.py" in files or event.instruction in ("BINARY_SUBSCR", "STORE_SUBSCR"):
        return _SEQUENCE
    return _F_STRING if re.search(r"""["'] % """, code) else _PYTHON


def advise(draft: Draft, pin: Pin, title: str) -> None:
    """Write a pin's cause, its chain and its help into a finding."""
    env, trace, event = pin.env, pin.env.trace, pin.event
    mechanism, name = mechanism_of(trace, pin.root), env.name(pin.root_symbol)
    operator = (
        origins.asking_operator(trace, event) if mechanism.slug != "backend" else origins.asker(trace, event)
    )
    words = {"name": name, "value": pin.value, "operator": operator}
    what, advice = mechanism.what.format(**words), mechanism.help.format(**words)
    if mechanism is _REQUIRED and pin.partner is not None:
        partner = dataflow.size_name(env, pin.partner)
        weight = dataflow.is_weight(trace, pin.partner.operator)
        mechanism = mechanism._replace(slug="parameter_size" if weight else "static_size")
        what = f"{operator} matches {name} with {partner}, a fixed size, which pins it to {pin.value}"
        if not dataflow.is_input(trace, pin.partner.operator):
            draft.step(dataflow.operator_place(trace, pin.partner.operator), f"{partner} is fixed here")
        advice = (
            f"if {name} should vary, slice the fixed tensor to it or build that tensor from it"
            if weight or not dataflow.is_input(trace, pin.partner.operator)
            else f"make {partner} dynamic too"
        )
    if event.guard.replayed:
        what, advice = (
            f"a guard from the compile cache pins {name} to {pin.value}",
            "record again with empty caches",
        )
    draft.retitle(title, mechanism.slug)
    for tie, equality in pin.ties:
        tied = trace.event(tie)
        draft.step(places.event_place(trace, tied), f"{origins.asker(trace, tied)} forces {equality}")
    place = None if event.guard.replayed else places.cause_place(trace, event)
    draft.cause(place, what, event.stack, trace.compile(event.compile).caller)
    if heuristic := heuristic_behind(trace, event):
        draft.note(heuristic.meaning)
    if mechanism is _SCHEMA:
        draft.note(f"the schema is {trace.operator(event.operator).schema}")
    for change in env.ranges.get(pin.root_symbol, ()) if mechanism is _SQUEEZED else ():
        if (bounding := env.root(change)) < pin.root and trace.event(bounding).HasField("guard"):
            draft.step(
                places.event_place(trace, trace.event(bounding)), f"here {env.text(env.condition(bounding))}"
            )
    if pin.inferred:
        draft.inferred()
    draft.help(advice)
