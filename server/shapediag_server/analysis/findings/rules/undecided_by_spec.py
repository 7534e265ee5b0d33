"""data_dependent: a decision needs a size that a ShapesSpec declares, and torch does not look at its example."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, compose
from shapediag_server.analysis.findings.suggestions import Advice, Assumption, Rewrite
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.errors.data_dependent import Question, needs_data, question_behind
from shapediag_server.analysis.model.errors.failures import Failure
from shapediag_server.analysis.model.export import specs
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed, range_text
from shapediag_server.symbolic import show
from shapediag_server.symbolic.operators import negated
from shapediag_server.symbolic.solving import passes


def rule(program: Program) -> Iterator[Diagnosis]:
    for failure in filter(needs_data, program.failures):
        if (question := question_behind(failure)) and specs.is_declared(question.env, question.expr):
            yield _undecided(failure, question)


def _undecided(failure: Failure, question: Question) -> Diagnosis:
    env, trace = question.env, failure.trace
    declared = {
        name: env.symbol(name).declaration.name or names.symbol(env, name) for name in question.unknown
    }
    text, asker = show(question.expr, declared.__getitem__), names.asker(trace, question.event)
    if question.is_condition:
        title, needs = f"torch cannot tell whether {text}", "must know whether {}"
    else:
        title, needs = f"torch needs the value of {text}", "needs {} as a plain int"
    ranges = listed(range_text(declared[name], *env.bounds(name, question.id)) for name in declared)
    return compose(
        "data_dependent",
        "declared_by_spec",
        f"{title}, which the ShapesSpec leaves open",
        parts.explaining(failure),
        parts.blame_event(
            trace, question.id, f"{asker} {needs.format(names.text(env, question.expr))}", *failure.stacks
        ),
        parts.born(env, question.unknown),
        f"torch never consults the example for a size in a ShapesSpec; it knows that {ranges}",
        _for_condition(question)
        if question.is_condition
        else Advice("use tensor operations that accept a symbolic size, such as torch.arange or slicing"),
    )


def _for_condition(question: Question) -> Iterator[Part]:
    env, trace, event = question.env, question.env.trace, question.event
    held, answer = specs.variables(env, question.expr), passes(question.expr, env.hints)
    if held and answer is not None:
        yield Assumption(
            show(question.expr if answer else negated(question.expr), held.__getitem__),
            places.call_place(trace, event.compile),
            when="if it always goes as in this call",
            cost="other sizes are then refused",
        )
    if operator := origins.asking_operator(trace, event):
        yield parts.without_asking(operator)
    else:
        yield Rewrite("traced_branch", places.event_place(trace, event), when="if both branches are valid")
