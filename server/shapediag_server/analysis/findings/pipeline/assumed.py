"""What lies behind an error about data: the findings of the same call, traced on with its real values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Fact, compose
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite
from shapediag_server.analysis.model import origins, places, syntax
from shapediag_server.analysis.model.errors.assumed_branches import AssumedBranch, guesses
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import brief, listed


def with_assumed(known: list[Diagnosis], further: Program, found: list[Diagnosis]) -> list[Diagnosis]:
    """`found` are the diagnoses of `further`. They follow the errors that are `known`."""
    taken = [each for compiled in further.compiles if compiled.owns_env for each in guesses(compiled)]
    # A plain export too turns an assert into a check at run time.
    blocking = (_blocker(each) for each in taken if syntax.role(each.place) != "assert")
    errors = [each for each in known if each.severity == "error"]
    if not errors:
        return known
    # The question that stopped the recorded call is asked again, though its cause may be another line.
    lines = {places.line_key(step.place) for each in errors for step in (each.cause, *each.related) if step}
    lines &= {places.line_key(each.place) for each in taken[:1]}
    behind: dict[object, Diagnosis] = {}
    for each in (*blocking, *(each for each in found if each.mechanism != "guessed")):
        if (
            each.severity != "note"
            and each.root[1] not in lines
            and all(each.root != error.root for error in errors)
        ):
            behind.setdefault(each.root, _marked(each, taken))
    if behind:
        outcome = ""
    elif further.main.outcome == "ok":
        outcome = "--keep-going got past this with the call's real values, and met nothing else"
    else:
        outcome = "--keep-going could not get past this, so more may lie behind it"
    return [errors[0].plus(outcome), *errors[1:], *behind.values(), *known[len(errors) :]]


def _blocker(taken: AssumedBranch) -> Diagnosis:
    env, trace, event = taken.env, taken.env.trace, taken.event
    question, asker = trace.expr(event.guess.expression), names.asker(trace, event)
    text, is_branch = names.text(env, env.original(question)), trace.expr(event.guess.value).as_int is None
    is_own = syntax.role(taken.place) == "test" and not origins.asking_operator(trace, event)
    return compose(
        "data_dependent",
        "branch" if is_branch else "value",
        f"torch {'cannot tell whether' if is_branch else 'needs the value of'} {text}, which depends on data",
        parts.blame_event(trace, taken.id, f"{asker} must know; here {names.text(env, taken.condition)}"),
        parts.born(env, taken.unknown),
        Rewrite("traced_branch", taken.place, when="if both branches are valid") if is_own else None,
        Advice("state it first, with torch._check", when="if it is always so"),
    )


def _marked(found: Diagnosis, taken: list[AssumedBranch]) -> Diagnosis:
    reached = max((each.event for each in found.evidence if isinstance(each, Fact)), default=0)
    assumed = tuple(dict.fromkeys(_assumptions([each for each in taken if each.id < reached])))
    assumed = assumed or ("the call's data is as it was here",)
    # The report does not hold the compiles of that trace.
    evidence = (
        replace(each, process="real_values") if isinstance(each, Fact) else each for each in found.evidence
    )
    found = replace(found, assumptions=assumed, compiles=(), evidence=tuple(evidence))
    return found.plus(f"found by --keep-going, assuming that {listed(assumed, 2)}")


def _assumptions(taken: list[AssumedBranch]) -> Iterator[str]:
    return (f"{names.text(each.env, each.condition, 60)} ({brief(each.place)})" for each in taken)
