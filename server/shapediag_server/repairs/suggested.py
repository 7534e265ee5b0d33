"""The edits that a diagnosis's own suggestions stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shapediag_server import known_repairs
from shapediag_server.analysis.findings import suggestions as offered
from shapediag_server.analysis.findings.suggestions import Declaration, Suggestion
from shapediag_server.editing.drafts import Edit, Unfit
from shapediag_server.editing.spots import Spot, skip_inapplicable
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.templates import size_name
from shapediag_server.repairs import chain, marks, options
from shapediag_server.repairs.exports import Export, exports_of


def edits(run: RunRecord, suggestion: Suggestion) -> Iterator[Edit]:
    """None for advice, nor for what would hide the problem."""
    match suggestion:
        case Declaration():
            yield from _declared(run, [suggestion])
        case offered.Declarations(each=each):
            yield from _declared(run, each)
        case offered.Setting(name=name, value=value):
            yield from options.setting(run, {name: value})
        case offered.Context(manager=manager):
            yield from options.inside(run, manager)
        case offered.Option(name="dynamic", value="False"):
            return
        case offered.Option(function="torch.compile" | "torch.export.export" as function):
            yield from options.option(run, function != "torch.compile", suggestion.name, suggestion.value)
        case offered.Option() if spot := chain.spot_at(run.files, suggestion.place):
            yield from options.keyword(spot, suggestion.function, suggestion.name, suggestion.value)
        case offered.Assumption() if spot := chain.spot_at(run.files, suggestion.place):
            yield from options.assumption(spot, suggestion.condition)
        case offered.Example():
            for export in exports_of(run):
                yield from _with_example(export, suggestion)
        case offered.Rewrite(idiom=name, place=place, argument=argument):
            # With no place, it is for whichever of the user's files holds what it changes.
            whole = (Spot(source, source.module, argument) for source in options.own_sources(run))
            for spot in filter(None, [chain.spot_at(run.files, place, argument)] if place else whole):
                if place or known_repairs.named(name).searches_files:
                    yield from skip_inapplicable(known_repairs.named(name).edits(spot))


def _declared(run: RunRecord, declarations: Sequence[Declaration]) -> Iterator[Edit]:
    if all(each.is_mark for each in declarations):
        yield from _marked(run, declarations)
        return
    for export in exports_of(run):
        wanted = {(each.tensor, each.dimension or 0): each for each in declarations}
        if wanted.keys() <= export.sizes.keys() and all(each.how != "Dim.STATIC" for each in declarations):
            # Dim.AUTO lets a size turn static, and says nothing.
            loose = {
                key: export.loosened(key)
                for key, each in wanted.items()
                if each.how == "Dim.AUTO" and key in export.declared
            }
            # torch traces from 2 up, and still accepts 0 and 1 unless they are declared away.
            unbounded = {
                key: replace(each, min=None)
                for key, each in wanted.items()
                if each.min
                and each.min * each.multiple + each.offset <= 2
                and key in export.declared
                and export.declared[key].min < 2
            }
            yield from skip_inapplicable(export.redeclared(wanted | unbounded | loose))


def _marked(run: RunRecord, declarations: Sequence[Declaration]) -> Iterator[Edit]:
    """At every call of the user's where that can be done, and else at the one that was named."""
    wanted, first = [(each.tensor, each.dimension or 0) for each in declarations], declarations[0]
    if not any(each.replaces or each.min or each.max for each in declarations):
        for site in run.sites:
            if (seen := marks.histories(run, site)).keys() >= set(wanted):
                try:
                    yield from marks.marked(run, site, first.how, {each: seen[each] for each in wanted})
                except Unfit:
                    continue
                return
    yield from marks.as_given(run, declarations)


def _with_example(export: Export, example: offered.Example) -> Iterator[Edit]:
    named = {size_name(export.example, each): each for each in export.sizes}
    if example.sizes and all(name in named for name, _ in example.sizes):
        yield from skip_inapplicable(
            export.with_example(export.moved({named[name]: size for name, size in example.sizes}))
        )
