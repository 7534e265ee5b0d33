"""Other declarations of dynamic sizes for an export, and other examples."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings.catalog import UNEXPLAINED, specializing
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.editing.drafts import Edit
from shapediag_server.editing.spots import skip_inapplicable
from shapediag_server.experiments.records import RunRecord
from shapediag_server.repairs import chain, options
from shapediag_server.repairs.exports import Export, exports_of

# No declaration or example helps against these.
_CONVERSIONS = {each.slug for each in specializing.CONVERSIONS}
_SPECIALIZATIONS = {each.slug for each in specializing.SPECIALIZATIONS}


def likely(run: RunRecord, diagnosis: Diagnosis) -> Iterator[Edit]:
    """Those that the recorded facts point to."""
    for export in exports_of(run):
        for edits in (_of_example(export, diagnosis), _of_declaration(run, export, diagnosis)):
            yield from skip_inapplicable(edits)


def others(run: RunRecord) -> Iterator[Edit]:
    for export in exports_of(run):
        named = {key: export.loosened(key) for key, each in export.declared.items() if each.name}
        yield from skip_inapplicable(export.with_distinct_inputs())
        yield from skip_inapplicable(export.with_partners())
        yield from skip_inapplicable(export.redeclared(named)) if named else ()
        yield from skip_inapplicable(export.with_example(export.afresh(list(export.declared))))


def _of_example(export: Export, diagnosis: Diagnosis) -> Iterator[Edit]:
    if diagnosis.kind not in ("constraint_violation", "runtime_assert", "narrowed", "specialization"):
        return
    yield from skip_inapplicable(export.with_distinct_inputs())
    unfit = [each for each in export.declared if not export.suits(each, export.sizes[each])]
    if unfit:
        yield from skip_inapplicable(export.with_example(export.afresh(unfit)))


def _of_declaration(run: RunRecord, export: Export, diagnosis: Diagnosis) -> Iterator[Edit]:
    place, call = next(iter(chain.places_of(diagnosis)), None), export.site.caller
    refused_outright = (
        diagnosis.kind in UNEXPLAINED and place and (place.file, place.line) == (call.file, call.line)
    )
    if export.declared and (
        refused_outright or diagnosis.mechanism in ("declaration_conflict", "malformed_declaration")
    ):
        yield from skip_inapplicable(export.redeclared({}))
    yield from skip_inapplicable(export.with_varying())
    if diagnosis.kind == "constraint_violation":
        yield from skip_inapplicable(export.with_partners())
        yield from skip_inapplicable(export.with_shared())
        named = {key: export.loosened(key) for key, each in export.declared.items() if each.name}
        if named and diagnosis.mechanism not in _SPECIALIZATIONS:
            yield from skip_inapplicable(export.redeclared(named))
            yield from options.option(run, True, "prefer_deferred_runtime_asserts_over_guards", "True")
    is_narrow = diagnosis.kind in ("constraint_violation", "runtime_assert", "narrowed")
    by_example = diagnosis.kind != "narrowed" or diagnosis.mechanism in ("branch", "equality")
    if is_narrow and by_example and diagnosis.mechanism not in _CONVERSIONS:
        yield from skip_inapplicable(export.with_example(export.afresh(list(export.declared))))
    if export.site.options.get("strict") == "True" and diagnosis.severity == "error":
        yield from options.option(run, True, "strict", "False")
