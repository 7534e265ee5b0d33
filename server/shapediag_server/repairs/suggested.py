"""The edits that a diagnosis's own suggestions stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shapediag_server.analysis.findings import suggestions as offered
from shapediag_server.analysis.findings.suggestions import Declaration, Idiom, Suggestion
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import size_name
from shapediag_server.repairs import marks, options, spots
from shapediag_server.repairs.drafts import Edit, Unfit
from shapediag_server.repairs.exports import Export, exports_of
from shapediag_server.repairs.idioms import branches, calls, checks, loops, numbers
from shapediag_server.repairs.spots import Spot, fitting

_IDIOMS: dict[Idiom, tuple[spots.Idiom, ...]] = {
    Idiom.SHAPE_FOR_LEN: (numbers.symbolic,),
    Idiom.SYMBOLIC_INT: (numbers.symbolic,),
    Idiom.SYMBOLIC_FLOAT: (numbers.symbolic,),
    Idiom.SYMBOLIC_MATH: (numbers.symbolic,),
    Idiom.UNFORMATTED_SIZE: (numbers.unformatted,),
    Idiom.VECTORIZED_LOOP: (loops.vectorized, loops.one_piece),
    Idiom.POSITIVE_DIVISOR: (numbers.positive_divisor,),
    Idiom.CHECK: (branches.as_check, checks.added),
    Idiom.LATER_CHECK: (checks.later,),
    Idiom.NO_CHECK: (checks.removed,),
    Idiom.TRACED_BRANCH: (branches.as_check, branches.one_way, branches.both_ways),
    Idiom.UNPACKED_NUMBERS: (numbers.unpacked,),
    Idiom.PLAIN_ARITHMETIC: (numbers.symbolic,),
    Idiom.WHOLE_NUMBERS: (numbers.whole_literals, numbers.symbolic),
    Idiom.DERIVED_ITEM: (calls.derived_item,),
    Idiom.CONTIGUOUS: (calls.contiguous,),
    Idiom.SYMINT_SCHEMA: (calls.symbolic_schema,),
    Idiom.NO_CONSTEXPR: (calls.not_constexpr,),
    Idiom.NO_OUT: (calls.without_out,),
    Idiom.FIXED_SIZE: (checks.followed_by,),
}


def edits(run: ProgramRun, suggestion: Suggestion) -> Iterator[Edit]:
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
        case offered.Option() if spot := Spot.at(run.files, suggestion.place):
            yield from options.keyword(spot, suggestion.function, suggestion.name, suggestion.value)
        case offered.Assumption() if spot := Spot.at(run.files, suggestion.place):
            yield from options.assumption(spot, suggestion.condition)
        case offered.Example():
            for export in exports_of(run):
                yield from _with_example(export, suggestion)
        case offered.Rewrite(idiom=Idiom.TENSOR_HYPERPARAMETER):
            yield from options.rates_as_tensors(run, suggestion.argument)
        case offered.Rewrite(idiom=Idiom.TENSOR_FOR_FLOAT):
            for site in run.sites:
                yield from fitting(marks.floats_as_tensors(run, site, suggestion.argument))
        case offered.Rewrite() if spot := Spot.at(run.files, suggestion.place, suggestion.argument):
            for idiom in _IDIOMS[suggestion.idiom]:
                yield from fitting(idiom(spot))


def _declared(run: ProgramRun, declarations: Sequence[Declaration]) -> Iterator[Edit]:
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
            yield from fitting(export.redeclared(wanted | unbounded | loose))


def _marked(run: ProgramRun, declarations: Sequence[Declaration]) -> Iterator[Edit]:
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
        yield from fitting(
            export.with_example(export.moved({named[name]: size for name, size in example.sizes}))
        )
