"""data_dependent: torch could not decide a branch, took one side all the same, and raised nothing."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, compose
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite
from shapediag_server.analysis.model import origins, places, syntax
from shapediag_server.analysis.model.errors.assumed_branches import AssumedBranch, guesses, shortcuts
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic.operators import negated

KIND = "data_dependent"


def rule(program: Program) -> Iterator[Diagnosis]:
    lines: dict[object, Diagnosis] = {}
    for compiled in (each for each in program.compiles if each.made_graph and each.owns_env):
        # A plain export too turns an assert into a check at run time.
        found = [(each, _guessed) for each in guesses(compiled) if syntax.role(each.place) != "assert"]
        for taken, diagnose in (*found, *((each, _dropped) for each in shortcuts(compiled))):
            line = compiled.trace.name, places.line_key(taken.place)
            if diagnosis := lines.get(line) or diagnose(taken):
                lines[line] = diagnosis.plus(parts.concerning(compiled.trace, compiled.id))
    yield from lines.values()


def _guessed(taken: AssumedBranch) -> Diagnosis | None:
    env, trace, text = taken.env, taken.env.trace, names.text(taken.env, taken.condition)
    is_branch = syntax.role(taken.place) == "test" and not origins.asking_operator(trace, taken.event)
    return compose(
        KIND,
        "guessed",
        f"torch guessed that {text}, from the example's data",
        _where(taken, f"{names.asker(trace, taken.event)} must know, and the answer depends on data"),
        "the graph asserts this when it runs, so it rejects other data, which eager may accept"
        if taken.is_checked
        else "no check of this was recorded, so other data may give a wrong result",
        parts.born(env, taken.unknown),
        Rewrite("traced_branch", taken.place, when="if both branches are valid") if is_branch else None,
        Advice("state it first, with torch._check", when="if it always holds"),
        severity="warning",
    )


def _dropped(taken: AssumedBranch) -> Diagnosis | None:
    if taken.is_checked:
        return None
    env, place = taken.env, taken.place
    function = "guard_or_true" if taken.event.assumption.value else "guard_or_false"
    other = names.text(env, negated(taken.condition))
    return compose(
        KIND,
        "shortcut",
        f"{function} drops the case {other}, and nothing checks for it",
        _where(
            taken, f"depends on data, so the graph always goes on as if {names.text(env, taken.condition)}"
        ),
        f"when {other}, eager goes the other way; that is harmless only if both branches give the same result",
        parts.born(env, taken.unknown),
        Rewrite("traced_branch", place, when="if the results differ"),
        Advice(
            "rule it out first, with torch._check",
            when="if that case never occurs",
            cost="the graph then rejects it",
        ),
        # A library's author chose this for ways that agree, as torch's do, and its user cannot change it.
        severity="note" if place and place.library else "warning",
    )


def _where(taken: AssumedBranch, note: str) -> Part:
    trace = taken.env.trace
    return parts.blame_event(trace, taken.id, note, trace.compile(taken.event.compile).caller)
