"""shape_mismatch: the sizes of two operands disagree, or the user's own code rejects them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, Step, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, AskEager, Inquiry, OtherInputs
from shapediag_server.analysis.model import dataflow, places, syntax
from shapediag_server.analysis.model.dataflow import Size
from shapediag_server.analysis.model.errors import reruns
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.errors.mismatches import disagreeing
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.shape_envs import ShapeEnv, environment
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic import value_of
from shapediag_server.torchtext import errors, frames

KIND = "shape_mismatch"
_DISAGREE = "passes inputs whose sizes disagree"
_ASK_EAGER = AskEager(
    "make this call without compiling: if it fails there too, the model does not support these sizes"
)


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in program.failures:
        checked = failure.checked if failure.in_compile and failure.operator_name else None
        if (formula := errors.invalid_gradient_of(failure.root.message)) and (
            made := _backward(failure, formula)
        ):
            yield compose(
                KIND,
                "gradient",
                "a backward returns a gradient whose sizes are not those of its input",
                parts.explaining(failure),
                parts.blame_operator(failure.trace, made, "the gradient comes from here", *failure.stacks),
                failure.headline,
                Advice("undo in the backward whatever the forward does to sizes, as by padding or summing"),
            )
        elif len(jagged := _jagged_inputs(failure)) > 1:
            yield _made_apart(failure, jagged)
        elif _is_mismatch(failure) or (checked is not None and checked.symbols):
            pair = disagreeing(failure) if failure.in_compile else None
            found = _two_sizes(failure, pair) if pair else _unpaired(failure)
            yield _only_traced(found) if reruns.eager(failure).passed else found.plus(_ASK_EAGER)
        elif not failure.operator_name:
            yield from _rejected(failure)


def _backward(failure: Failure, formula: str) -> int:
    """The custom operator that a formula is for, or else the last operator of the only backward that was traced."""
    trace, ends = failure.trace, dict[object, int]()
    for operator in dataflow.operators_of(trace, failure.environments()[0].id):
        row = trace.operator(operator)
        if row.schema and f"_{row.name.replace('.', '_')}" in formula:
            return operator
        if (place := places.innermost(trace, row.stack)) and place.function == "backward":
            ends[place.file, trace.frame(trace.frame(row.stack).caller).line] = operator
    return next(iter(ends.values())) if len(ends) == 1 else 0


def _is_mismatch(failure: Failure) -> bool:
    return failure.says(KIND) or frames.joins_jagged(failure.calls[:1]) or _eager_says_so(failure)


def _eager_says_so(failure: Failure) -> bool:
    eager = reruns.eager(failure)
    is_unknown = failure.match is None and bool(failure.operator_name)
    return is_unknown and eager.alike and errors.speaks_of_sizes(eager.detail)


def _only_traced(found: Diagnosis) -> Diagnosis:
    return replace(found, title=f"only when compiled, {found.title}").plus(
        "so your sizes are right: the code takes another branch when it is traced, "
        "or torch works out other sizes than eager mode does, or its rule is stricter",
        Inquiry("compare the sizes of this line's operands with those in eager mode"),
    )


def _are_passed(failure: Failure, operators: list[int]) -> bool:
    """Whether two inputs meet just as they were passed."""
    trace = failure.trace
    passed = [
        each for each in operators if dataflow.is_input(trace, each) and not dataflow.is_weight(trace, each)
    ]
    return len(set(passed)) > 1 and len(passed) == len(operators) and not reruns.eager(failure).passed


def _unpaired(failure: Failure) -> Diagnosis:
    env, operator, condition = failure.env, failure.operator_name or "an operator", failure.checked
    told: Part = parts.blame_surfacing(failure, failure.headline)
    if not failure.in_compile:
        unknown = "this ran outside any compile, so the trace does not hold where these sizes came from"
        told = Step(failure.surfaced, failure.headline), unknown
    elif condition is not None and condition.symbols:
        needs = parts.blame_surfacing(failure, f"{operator} needs {names.text(env, condition)}")
        told = needs, parts.born(env, condition.symbols), failure.headline
    operands = dataflow.operands(failure.trace, failure.event.operator) * failure.in_compile
    return compose(
        KIND,
        "operands",
        f"the sizes given to {operator} do not fit",
        parts.explaining(failure),
        Cause(failure.call, _DISAGREE) if _are_passed(failure, operands) else None,
        told,
        OtherInputs("pass inputs whose sizes fit this line, or compute its sizes from its operands"),
    )


def _made_apart(failure: Failure, made: list[places.Place]) -> Diagnosis:
    return compose(
        KIND,
        "operands",
        f"{failure.operator_name} needs jagged tensors that share their offsets",
        parts.explaining(failure),
        Step(made[0], "this one has offsets of its own"),
        Cause(made[-1], "and so has this one, so torch takes their lengths to differ"),
        Step(failure.surfaced, failure.headline),
        Inference("each was taken to come from the last assignment to its variable"),
        Advice("make both from one offsets tensor; equal values are not enough"),
    )


def _jagged_inputs(failure: Failure) -> list[places.Place]:
    """The lines that made those among the operands, if their ragged sizes disagree."""
    trace, operands = failure.trace, dataflow.operands(failure.trace, failure.event.operator)
    made = trace.compile(failure.event.compile).jagged_made if frames.joins_jagged(failure.calls[:1]) else {}
    stacks = sorted({made[source] for each in operands if (source := trace.operator(each).source) in made})
    return sorted(filter(None, (places.innermost(trace, each) for each in stacks)), key=places.line_key)


def _two_sizes(failure: Failure, pair: tuple[Size, Size]) -> Diagnosis:
    trace, env, operator = failure.trace, failure.env, failure.operator_name or "an operator"
    made, values = [_origin(env, size) for size in pair], [value_of(size.expr, env.hints) for size in pair]
    shown = [
        names.text(env, size.expr) if value is None else value
        for size, value in zip(pair, values, strict=True)
    ]
    # A size that the model computed is the suspect. One that comes from a weight may be what is wrong instead.
    computed = [size for size in made if not dataflow.is_input(trace, size.operator)]
    fixed = any(dataflow.is_weight(trace, size.operator) for size in made)
    suspect = max(computed, key=lambda size: size.operator) if computed and not fixed else None
    meeting = f"{operator} needs them to be equal"
    told: Part = (
        Step(failure.call, _DISAGREE) if _are_passed(failure, [size.operator for size in made]) else None,
        parts.blame_surfacing(failure, meeting),
        OtherInputs("pass inputs whose sizes agree, or slice or pad one operand to the other's size"),
    )
    if suspect is not None:
        other = names.size(env, made[0] if made[1] is suspect else made[1])
        told = (
            Step(failure.surfaced, meeting),
            Inference("of the two sizes, the one that was computed last is taken for the wrong one"),
            OtherInputs(f"take this size from the other operand, {other}, instead of computing it"),
        )
    return compose(
        KIND,
        "operands",
        f"{operator} needs two sizes to agree, and gets {shown[0]} and {shown[1]}",
        parts.explaining(failure),
        (
            parts.blame_operator(trace, size.operator, _describe(env, size), *failure.stacks)
            if size is suspect
            else parts.at_operator(trace, size.operator, _describe(env, size))
            for size in made
        ),
        told,
    )


def _origin(env: ShapeEnv, size: Size) -> Size:
    resolved = env.resolve(size.expr)
    return dataflow.size_origin(env.trace, size, lambda expr: env.resolve(expr) is resolved)


def _describe(env: ShapeEnv, size: Size) -> str:
    value, name, formula = value_of(size.expr, env.hints), names.size(env, size), names.text(env, size.expr)
    known = [formula] if size.expr.symbols and formula != name and size.expr.args else []
    # The line may have put its result under the name of an input.
    name = f"after this line, {name}" if known and name in formula else name
    return f"{name} is {' = '.join([*known, *([] if value is None else [str(value)])]) or 'not known'}"


def _rejected(failure: Failure) -> Iterator[Diagnosis]:
    """The user's own assert or raise, where the last guard was its test."""
    trace, place, guard = failure.trace, failure.surfaced, failure.last("guard")
    asked = places.event_place(trace, trace.event(guard)) if guard else None
    if asked is None or place is None or not syntax.leads_to_raise(asked, place):
        return
    env = environment(trace, trace.event(guard).environment)
    yield compose(
        KIND,
        "assertion",
        f"the code rejects these sizes: {names.guard(env, guard)}",
        parts.explaining(failure),
        parts.born(env, env.condition(guard).symbols),
        parts.blame_surfacing(failure, failure.headline),
        parts.fact(trace, guard),
        None
        if place.span
        else Inference("the guard is taken for this statement's test because it stands next to it"),
        OtherInputs("pass sizes that this code accepts"),
    )
