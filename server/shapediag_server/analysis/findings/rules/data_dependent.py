"""data_dependent: a decision needs a value known only at run time."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Cause, Diagnosis, Inference, Part, compose
from shapediag_server.analysis.findings.suggestions import Advice, Idiom, Rewrite, Setting
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.compiles import compile_of
from shapediag_server.analysis.model.errors import Failure
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.questions import Question, needs_data, question_behind
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed, range_text
from shapediag_server.symbolic.operators import negated

KIND = "data_dependent"
_MAX_FACTS = 4
_MIRRORED = {"Lt": "Gt", "Gt": "Lt", "Le": "Ge", "Ge": "Le"}
_CAPTURES = {
    "value_from_tensor": "capture_scalar_outputs",
    "output_shape_from_data": "capture_dynamic_output_shape_ops",
}


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in filter(needs_data, program.failures):
        question = question_behind(failure)
        if question is None or question.is_truth_of_tensor:
            yield _on_tensor(failure, "asks whether a tensor is true" if question else failure.headline)
        else:
            yield _undecided(failure, question)


def _on_tensor(failure: Failure, note: str) -> Diagnosis:
    """The question is about a tensor itself, and about no size or number that the user has a name for."""
    capture = _CAPTURES.get(failure.match.family if failure.match else "")
    return compose(
        KIND,
        "tensor_data",
        "the code needs a tensor's data while it is traced",
        parts.explaining(failure),
        parts.blame_surfacing(failure, note),
        Setting(f"torch._dynamo.config.{capture}", "True")
        if capture
        else Rewrite(Idiom.TRACED_BRANCH, failure.surfaced),
    )


def _undecided(failure: Failure, question: Question) -> Diagnosis:
    env, trace, event = question.env, failure.trace, question.event
    text, asker = names.text(env, question.expr), names.asker(trace, event)
    if question.is_condition:
        mechanism, title, needs = (
            "branch",
            f"torch cannot tell whether {text}",
            f"{asker} must know whether {text}",
        )
    else:
        mechanism, title, needs = (
            "value",
            f"torch needs the value of {text}",
            f"{asker} needs {text} as a plain int",
        )
    start = parts.explaining(failure), list(parts.born(env, question.unknown))
    if packer := question.packer:
        note = "puts numbers that torch knows into a tensor, which makes them data"
        return compose(
            KIND,
            "packed_sizes",
            f"numbers that were packed into a tensor are read back as data: {title}",
            start,
            parts.blame_operator(trace, packer, note, *failure.stacks),
            parts.at_event(trace, question.id, needs),
            Rewrite(Idiom.UNPACKED_NUMBERS, dataflow.operator_place(trace, packer)),
        )
    if near := question.near_match:
        checked, place = names.guard(env, near), places.event_place(trace, trace.event(near))
        return compose(
            KIND,
            "near_match",
            f"{checked} was checked, but too early for torch to use it",
            start,
            _known(question),
            parts.blame_event(
                trace, near, f"states {checked} before its operands are known to be non-negative"
            ),
            "torch has one % for operands that may be negative and another for the rest, and does not match them",
            parts.at_event(trace, question.id, needs),
            Rewrite(Idiom.LATER_CHECK, place, cost="it rejects no more inputs than before"),
        )
    found = compose(KIND, mechanism, f"{title}, which depends on data", start, _known(question))
    inner = compile_of(trace, event.compile)
    asked = [each for each in inner.conditions if each.origin == "user"] if inner.row.parent else []
    if event.phase == "guards" and len(asked) == 1:
        # The branches of torch.cond are compiled apart, and their guards then meet the outer, unknown value.
        return found.plus(
            Cause(asked[0].place, f"becomes a guard of the branch, which must know whether {text}"),
            parts.at_event(trace, question.id, "the branch is traced here"),
            Inference("the branch has one guard of the user's, which is taken for this question"),
            Advice("remove this from the branch, or make it hold before the branch, by padding or clamping"),
        )
    return found.plus(
        parts.blame_event(trace, question.id, needs, *failure.stacks),
        _for_condition(question) if question.is_condition else _for_value(text),
        _backed_instead(question),
    )


def _known(question: Question) -> Iterator[Part]:
    env, facts = question.env, [each for each in question.facts if each != question.near_match]
    for each in facts[:_MAX_FACTS]:
        yield parts.at_event(env.trace, each, f"known from here: {names.guard(env, each)}")
    ranges = listed(
        range_text(names.symbol(env, name), *env.bounds(name, question.id)) for name in question.unknown[:3]
    )
    yield f"ranges: {ranges}" if facts else f"torch knows only that {ranges}"


def _for_value(text: str) -> Iterator[Part]:
    yield Advice(
        f"use tensor operations that accept a symbolic {text}, such as torch.arange, slicing or masks,"
        " in place of a Python loop, index or container size"
    )
    yield Advice(
        "state its value first with torch._check",
        when="if it is always the same",
        cost="other values will then be rejected",
    )


def _for_condition(question: Question) -> Iterator[Part]:
    env, event, expr = question.env, question.event, question.expr
    for symbol, sign, edge in question.near_bounds():
        known = f"{names.symbol(env, symbol)} {sign} {edge}"
        yield f"the known {known} nearly settles it: only the value {edge} goes the other way"
    place, sides = (
        places.event_place(env.trace, event),
        (names.text(env, negated(expr)), names.text(env, expr)),
    )
    if (answer := question.answer()) is not None:
        yield "what is known proves the answer, but torch does not combine these facts"
        yield Rewrite(
            Idiom.CHECK, place, sides[answer], cost="it must have this very form, and rejects no input"
        )
        return
    operator, written = origins.asking_operator(env.trace, event), syntax.comparison(place)
    if written and not operator and expr.op in (written.op, _MIRRORED.get(written.op)):
        # The line's own variables exist there, which a name from elsewhere may not.
        sides = written.opposite, written.code
    # Which way the program's own calls go is not known. Only where one way is for 0 and 1 alone is there a likely one.
    if (usual := question.answer(at_least=2)) is not None:
        yield Rewrite(
            Idiom.CHECK,
            place,
            sides[usual],
            when="if it always holds",
            cost="that rejects inputs which eager accepts",
        )
    if operator:
        yield Advice("use an operator that need not know, such as reshape for view, or a mask for a slice")
    else:
        yield Rewrite(Idiom.TRACED_BRANCH, place, when="if both ways are valid")
    if usual is None:
        cost = "that rejects inputs which go the other way, although eager accepts them"
        yield Advice("state which first, with torch._check", when="if it always goes one way", cost=cost)


def _backed_instead(question: Question) -> Iterator[Part]:
    env = question.env
    for fact in [
        env.symbol(name) for name in question.unknown if env.symbol(name).declaration.how == "mark_unbacked"
    ][:1]:
        place, cost = (
            places.innermost(env.trace, fact.declaration.stack),
            "torch may then guard on it and recompile",
        )
        yield parts.declaration(env, fact.source, "mark_dynamic", place, "in place of mark_unbacked", cost)
