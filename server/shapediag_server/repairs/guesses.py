"""Edits that no suggestion names, and that a finding of its kind makes worth a trial."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import libcst as cst

from shapediag_server.analysis.findings.catalog import UNEXPLAINED, pins
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model.places import Place
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.repairs import marks, options, spots
from shapediag_server.repairs.drafts import Edit
from shapediag_server.repairs.exports import Export, exports_of
from shapediag_server.repairs.idioms import arrays, branches, calls, checks, loops, numbers
from shapediag_server.repairs.spots import Spot, fitting
from shapediag_server.torchtext import settings

_BRANCH = (branches.as_check, branches.one_way, branches.both_ways)
_NUMBER = (numbers.symbolic, arrays.as_tensors, numbers.unpacked, loops.vectorized, loops.one_piece)
_IDIOMS: dict[str, tuple[spots.Idiom, ...]] = {
    "constraint_violation": (*_NUMBER, *_BRANCH),
    "specialization": (*_NUMBER, *_BRANCH, calls.unmarked),
    "narrowed": (*_NUMBER, *_BRANCH),
    "unenforced_guard": (*_NUMBER, *_BRANCH),
    "graph_break": (*_NUMBER, numbers.unformatted, *_BRANCH),
    "recompile": (*_BRANCH, numbers.symbolic, calls.unmarked),
    "data_dependent": (
        *_BRANCH, numbers.as_item, numbers.symbolic, numbers.unpacked, loops.every_candidate, loops.vectorized,
        checks.not_negative, calls.explicit_items, calls.reshaped, calls.stated_causality,
    ),
    "symbolic_unsupported": (calls.without_out, calls.plain_flags, *_NUMBER, numbers.unformatted),
    "unknown_symbol": (calls.explicit_items, calls.derived_item),
    "division_by_zero": (numbers.positive_divisor, checks.removed),
    "runtime_assert": (checks.removed, *_BRANCH),
    "wrong_result": (*_NUMBER, *_BRANCH),
    "shape_mismatch": (calls.reshaped,),
}  # fmt: skip
# Those that also help at the line where a value was computed.
_AT_ORIGINS = (arrays.as_tensors, numbers.as_item, numbers.symbolic, numbers.unpacked, loops.one_piece)
# A guard that these leave behind is about which graph serves a call, and their cause is the call.
_OF_CALLS = ("automatic_dynamic", "zero_one", "duck_sizing", "strides", "cuda_graphs")
_COSTS_COMPILES = ("recompile", "specialization")
# No declaration or example helps against these.
_CONVERSIONS = {each.slug for each in pins.CONVERSIONS}
_PINS = {each.slug for each in pins.PINS}
_MOST_RELATED = 3


def in_source(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    idioms = _IDIOMS.get(diagnosis.kind, ()) if diagnosis.mechanism not in _OF_CALLS else ()
    if not idioms or not diagnosis.cause:
        return
    if cause := Spot.at(run.files, diagnosis.cause.place):
        yield from _applied(idioms, [cause])
        yield from _applied([each for each in idioms if each in _AT_ORIGINS], list(cause.origins()))
    if diagnosis.severity == "error":
        places = [each.place for each in diagnosis.related[:_MOST_RELATED]]
        related = list(filter(None, (Spot.at(run.files, each) for each in places)))
        yield from _applied(
            [each for each in idioms if each in (*_AT_ORIGINS, numbers.positive_divisor)], related
        )


def at_conversion(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    """Where the user's own line makes a number of a size, a narrower declaration would only hide that."""
    place = diagnosis.cause and diagnosis.cause.place
    if diagnosis.kind in ("constraint_violation", "narrowed") and place and not place.library:
        spot = Spot.at(run.files, place)
        if spot and isinstance(spot.node, cst.Call):
            yield from itertools.islice(numbers.symbolic(spot), 1)


def _where(diagnosis: Diagnosis) -> Place | None:
    """A failure that is not about sizes has no cause, only the line at which it surfaced."""
    return next((each.place for each in (diagnosis.cause, *diagnosis.related) if each), None)


def _applied(idioms: Sequence[spots.Idiom], where: Sequence[Spot]) -> Iterator[Edit]:
    for spot in where:
        for idiom in idioms:
            yield from fitting(idiom(spot))


def last_resorts(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    if diagnosis.kind == "data_dependent" and diagnosis.severity == "error" and diagnosis.cause:
        yield from _applied(
            [branches.assumed], list(filter(None, [Spot.at(run.files, diagnosis.cause.place)]))
        )


def for_exports(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    for export in exports_of(run):
        for edits in (_of_example(export, diagnosis), _of_declaration(run, export, diagnosis)):
            yield from fitting(edits)


def _of_example(export: Export, diagnosis: Diagnosis) -> Iterator[Edit]:
    if diagnosis.kind not in ("constraint_violation", "runtime_assert", "narrowed", "specialization"):
        return
    yield from fitting(export.with_distinct_inputs())
    unfit = [each for each in export.declared if not export.suits(each, export.sizes[each])]
    if unfit:
        yield from fitting(export.with_example(export.afresh(unfit)))


def _of_declaration(run: ProgramRun, export: Export, diagnosis: Diagnosis) -> Iterator[Edit]:
    place, call = _where(diagnosis), export.site.caller
    refused_outright = (
        diagnosis.kind in UNEXPLAINED and place and (place.file, place.line) == (call.file, call.line)
    )
    if export.declared and (
        refused_outright or diagnosis.mechanism in ("declaration_conflict", "malformed_declaration")
    ):
        yield from fitting(export.redeclared({}))
    if diagnosis.kind == "constraint_violation":
        yield from fitting(export.with_partners())
        named = {key: export.loosened(key) for key, each in export.declared.items() if each.name}
        if named and diagnosis.mechanism not in _PINS:
            yield from fitting(export.redeclared(named))
            yield from options.option(run, True, "prefer_deferred_runtime_asserts_over_guards", "True")
    is_narrow = diagnosis.kind in ("constraint_violation", "runtime_assert", "narrowed")
    by_example = diagnosis.kind != "narrowed" or diagnosis.mechanism in ("branch", "equality")
    if is_narrow and by_example and diagnosis.mechanism not in _CONVERSIONS:
        yield from fitting(export.with_example(export.afresh(list(export.declared))))
    if export.site.options.get("strict") == "True" and diagnosis.severity == "error":
        yield from options.option(run, True, "strict", "False")


def for_compiles(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    """Before any mark or rewrite, since one word at the call of torch.compile is the smallest edit of all."""
    sites = [each for each in run.sites.values() if not each.is_export]
    if not sites:
        return
    if diagnosis.cause and diagnosis.cause.place and diagnosis.cause.place.library:
        yield from fitting(options.of_library(run, diagnosis.cause.place))
    if diagnosis.kind in _COSTS_COMPILES and diagnosis.mechanism in ("automatic_dynamic", "static_size"):
        yield from _all_dynamic(run)
    if diagnosis.kind in _COSTS_COMPILES and diagnosis.mechanism == "static_size":
        yield from fitting(
            options.option(run, False, "dynamic", "True", {settings.STATIC_PARAMETERS: "False"})
        )
    if diagnosis.kind in UNEXPLAINED and (spot := Spot.at(run.files, _where(diagnosis))):
        yield from fitting(marks.moved_out(run, spot, sites[-1].key))


def for_compiles_later(run: ProgramRun, diagnosis: Diagnosis) -> Iterator[Edit]:
    sites = [each for each in run.sites.values() if not each.is_export]
    if sites and diagnosis.kind in ("data_dependent", "graph_break"):
        yield from _set(run, dict.fromkeys(settings.CAPTURING, "True"))
    if not sites or diagnosis.kind not in (*_COSTS_COMPILES, "constraint_violation"):
        return
    for site in sites:
        varying = marks.varying(run, site.key)
        small = {key: seen for key, seen in varying.items() if {0, 1} & set(seen)}
        if diagnosis.mechanism == "other_guard":
            yield from fitting(options.written_ahead(run, site, diagnosis.title))
        elif diagnosis.mechanism == "zero_one":
            yield from fitting(marks.marked(run, site.key, "mark_unbacked", small))
        elif diagnosis.mechanism == "automatic_dynamic" or diagnosis.kind == "constraint_violation":
            yield from fitting(marks.marked(run, site.key, "maybe_mark_dynamic", varying))
    if diagnosis.mechanism == "zero_one":
        yield from _set(run, {settings.SIZE_OBLIVIOUS: "True"})
    if diagnosis.mechanism in ("parameter_size", "static_size"):
        yield from _set(run, {settings.STATIC_PARAMETERS: "False"})
    if run.observation.graph_breaks:
        yield from fitting(options.option(run, False, "fullgraph", "True"))
        yield from _set(run, dict.fromkeys(settings.CAPTURING, "True"))


def _all_dynamic(run: ProgramRun) -> Iterator[Edit]:
    apart = {settings.DUCK_SIZING: "False"}
    if any(options.site_node(run, each) for each in run.sites.values()):
        yield from fitting(options.option(run, False, "dynamic", "True"))
        yield from fitting(options.option(run, False, "dynamic", "True", apart))
    else:
        # What dynamic=True sets, for a program whose library calls torch.compile.
        yield from _set(run, {settings.STATIC_AT_FIRST: "False", **apart})


def _set(run: ProgramRun, values: dict[str, str]) -> Iterator[Edit]:
    compiles = run.program.compiles[:1]
    wanted = {
        name: value
        for name, value in values.items()
        if all(each.setting(name) != value and settings.exists(name, each.torch_version) for each in compiles)
    }
    if wanted:
        yield from fitting(options.setting(run, wanted))
