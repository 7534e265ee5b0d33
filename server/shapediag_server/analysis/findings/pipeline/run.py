"""Runs each rule alone, and settles what they say into one list with the most important first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from shapediag_server.analysis.findings import catalog
from shapediag_server.analysis.findings.diagnosis import SEVERITIES, Concerns, Diagnosis, Explained
from shapediag_server.analysis.findings.pipeline.identity import identified
from shapediag_server.analysis.findings.pipeline.overlaps import deduplicate, drop_superseded
from shapediag_server.analysis.findings.registry import RULES, Rule
from shapediag_server.analysis.model.errors.reruns import with_real_values
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import clip


@dataclass(frozen=True)
class Findings:
    diagnoses: list[Diagnosis]
    # One for each rule that crashed.
    gaps: list[str]


def findings(program: Program, rules: Mapping[str, Rule] = RULES) -> Findings:
    claims: dict[Explained, list[Diagnosis]] = {}
    others, gaps = [], []
    for name, rule in rules.items():
        found: list[Diagnosis] = []
        try:
            found.extend(rule(program))
        except Exception as fault:
            gaps.append(
                f"the rule {name} crashed, so its findings may be missing; please report this bug in shapediag"
                f" with the trace: {type(fault).__name__}: {clip(str(fault), 200)}"
            )
        # That nothing else explains an error means little, if a rule that might have done so crashed.
        found = [
            each
            for each in found
            if not (gaps and (name == "unexplained" or each.kind in catalog.UNEXPLAINED))
        ]
        taken = set(claims)
        for each in found:
            if each.explains is None:
                others.append(each)
            elif each.explains not in taken:
                claims.setdefault(each.explains, []).append(each)
    others = [each for each in others if not _is_refused_by_eager(program, each)]
    told = drop_superseded(_settled(program, claims, others))
    every = sorted(_across_processes(told), key=lambda each: SEVERITIES.index(each.severity))
    if (further := with_real_values(program.main)) is not None:
        from shapediag_server.analysis.findings.pipeline.assumed import with_assumed

        inner = Program.of(further)
        found_there = findings(inner, rules)
        every, gaps = with_assumed(every, inner, found_there.diagnoses), [*gaps, *found_there.gaps]
    return Findings(identified(every), gaps)


def _is_refused_by_eager(program: Program, found: Diagnosis) -> bool:
    """An export that refuses a call is not narrowed by that, if eager mode was seen to refuse it too."""
    refused = (dict(each.values) for each in program.main.record.check.refused_by_eager)
    return found.kind == "narrowed" and found.witness is not None and dict(found.witness.sizes) in refused


def _settled(
    program: Program, claims: dict[Explained, list[Diagnosis]], others: list[Diagnosis]
) -> list[Diagnosis]:
    if not claims and not program.holds("error"):
        return _ranked(program, others)
    from shapediag_server.analysis.findings.pipeline.outcomes import (
        outcomes,
        with_refusals,
        with_runtime_failures,
    )

    errors, others = deduplicate(list(outcomes(program, claims)) if claims else [], others)
    return with_runtime_failures(program, [*errors, *with_refusals(program, _ranked(program, others))])


def _ranked(program: Program, diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """What cost the most compiles comes first."""
    kinds = list(catalog.KINDS)
    order = {compiled.label: position for position, compiled in reversed(list(enumerate(program.compiles)))}

    def rank(each: Diagnosis) -> tuple[int, ...]:
        first = order.get(each.compiles[0], 0) if each.compiles else 0
        cost = len(each.compiles) if each.seconds_lost else 0
        return SEVERITIES.index(each.severity), -cost, kinds.index(each.kind), first

    return sorted(diagnoses, key=rank)


def _across_processes(diagnoses: list[Diagnosis]) -> Iterator[Diagnosis]:
    """A cause that several ranks or children share stands once."""
    shared: dict[object, list[Diagnosis]] = {}
    for position, each in enumerate(diagnoses):
        key = (each.root, each.severity, each.mechanism, each.subject) if each.process else position
        shared.setdefault(key, []).append(each)
    for first, *rest in shared.values():
        where = first.process and f"in {listed(each.process for each in (first, *rest))}"
        yield first.plus(where, [(each.evidence, map(Concerns, each.compiles)) for each in rest])
