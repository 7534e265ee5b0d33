"""Leaves out the suggestions that cannot be followed: what is in force, what torch lacks, what has no name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.suggestions import (
    Advice,
    Context,
    Declaration,
    Example,
    Option,
    Rewrite,
    Setting,
    Suggestion,
)
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import names
from shapediag_server.torchtext import settings, sources, symbols

_Rule = Callable[[Program], Iterable[Diagnosis]]


def with_applicable_suggestions(rule: _Rule) -> _Rule:
    """For a rule that offers settings, or help in which it names sizes."""

    @functools.wraps(rule)
    def sifting(program: Program) -> Iterator[Diagnosis]:
        for diagnosis in rule(program):
            concerned = [
                each for label in diagnosis.compiles for each in program.view(_labelled).get(label, ())
            ]
            kept = (_followable(each, concerned) for each in diagnosis.suggestions)
            yield replace(diagnosis, suggestions=tuple(dict.fromkeys(filter(None, kept))))

    return sifting


def _labelled(program: Program) -> dict[str, list[Compile]]:
    found: dict[str, list[Compile]] = {}
    for each in program.compiles:
        found.setdefault(each.label, []).append(each)
    return found


def _followable(suggestion: Suggestion, concerned: list[Compile]) -> Suggestion | None:
    if concerned and all(_is_futile(suggestion, each) for each in concerned):
        return None
    unnamed = [
        name
        for name in symbols.symbols_in(suggestion.text)
        if any(name in each.env.births and names.symbol(each.env, name) == name for each in concerned)
    ]
    if not unnamed and not sources.is_spelled_for_reading(suggestion.action):
        return suggestion
    if not isinstance(suggestion, (Advice, Rewrite)):
        return None if isinstance(suggestion, (Declaration, Example)) else suggestion
    when, words = (
        symbols.renamed(each, unnamed, "<that value>") for each in (suggestion.when, suggestion.action)
    )
    return Advice(words, when=when, cost=suggestion.cost)


def _is_futile(suggestion: Suggestion, compiled: Compile) -> bool:
    match suggestion:
        case Setting(name=name, value=value):
            return compiled.setting(name) == value or not settings.exists(name, compiled.torch_version)
        case Context(manager=name):
            return compiled.setting(name) == "True" or not settings.exists(name, compiled.torch_version)
        case Option(function="torch.compile", name="dynamic", value="False"):
            # A mark overrides it.
            marked = any(map(compiled.env.asked_by_name, compiled.env.births))
            return marked or compiled.setting(settings.AUTOMATIC_DYNAMIC) == "False"
    return False
