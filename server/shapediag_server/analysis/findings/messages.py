"""A diagnosis as a report holds it."""

from __future__ import annotations

import dataclasses
from typing import Any

from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.findings import suggestions
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Fact, Inference
from shapediag_server.analysis.findings.suggestions import Rewrite, Suggestion
from shapediag_server.analysis.model import syntax
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.wording.places import located, step

_FORMS = {
    suggestions.Declaration: "declaration",
    suggestions.Declarations: "declarations",
    suggestions.Context: "context",
    suggestions.Option: "option",
    suggestions.Setting: "setting",
    suggestions.Example: "example",
}


def finding(diagnosis: Diagnosis) -> out.Finding:
    cause = diagnosis.cause
    return out.Finding(
        id=diagnosis.id,
        kind=diagnosis.kind,
        severity=diagnosis.severity,
        title=diagnosis.title,
        mechanism=diagnosis.mechanism,
        cause=located(cause.place) if cause else None,
        cause_note=cause.note if cause else "",
        related=[step(each.place, each.note) for each in diagnosis.related],
        notes=diagnosis.notes,
        help=suggestions.help_lines(diagnosis.suggestions),
        suggestions=map(_suggestion, diagnosis.suggestions),
        basis="assumed" if diagnosis.assumptions else "inferred" if diagnosis.inferred else "recorded",
        assumptions=diagnosis.assumptions,
        evidence=map(_evidence, diagnosis.evidence),
        compiles=diagnosis.compiles,
        seconds_lost=diagnosis.seconds_lost,
        witness=dict(diagnosis.witness.sizes) if diagnosis.witness else None,
    )


def _evidence(item: Fact | Inference) -> out.Evidence:
    if isinstance(item, Inference):
        return out.Evidence(inference=item.reason)
    return out.Evidence(process=item.process, event=item.event, operator=item.operator)


def _suggestion(suggestion: Suggestion) -> out.Suggestion:
    fields: dict[str, Any] = {
        each.name: getattr(suggestion, each.name) for each in dataclasses.fields(suggestion)
    }
    common: dict[str, Any] = {"text": suggestion.text, "when": fields.pop("when"), "cost": fields.pop("cost")}
    common["place"] = located(fields.pop("place", None))
    if isinstance(suggestion, suggestions.Declarations):
        fields["each"] = [_suggestion(each) for each in suggestion.each]
    elif isinstance(suggestion, suggestions.Example):
        fields["sizes"] = dict(suggestion.sizes)
        fields["declarations"] = [_suggestion(each) for each in suggestion.declarations]
    if form := _FORMS.get(type(suggestion)):
        common[form] = fields
        return out.Suggestion(form=form, **common)
    if isinstance(suggestion, Rewrite) and suggestion.place is not None:
        return out.Suggestion(form="source", source=_source(suggestion, suggestion.place), **common)
    return out.Suggestion(form="advice", **common)


def _source(rewrite: Rewrite, place: Place) -> out.SourceChange:
    change = out.SourceChange(idiom=rewrite.idiom, argument=rewrite.argument)
    if span := syntax.span_of(place):
        change.line, change.column, change.end_line, change.end_column = dataclasses.astuple(span)[:4]
        change.code = span.code
    return change
