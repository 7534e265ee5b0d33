"""Every edit to try against one finding, the least invasive first."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.suggestions import Declaration, Declarations, Rewrite
from shapediag_server.experiments import gains
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.repairs import guesses, suggested, wrong_results
from shapediag_server.repairs.drafts import Edit
from shapediag_server.repairs.spots import fitting
from shapediag_server.torchtext import paths


def targets(run: ProgramRun) -> list[Diagnosis]:
    """Behind an error nothing else can be judged, unless the error is that there were too many compiles."""
    found = gains.repair_targets(run)
    errors = [each for each in found if each.severity == "error"]
    # No edit is verified while a result is wrong.
    if wrong := [each for each in errors if each.kind == "wrong_result"]:
        return wrong
    if run.failed and not any(each.kind in ("recompile", "specialization") for each in errors):
        return errors
    # A pin defeats every option, and the first static compile hides which graphs are really needed.
    return sorted(
        found, key=lambda each: (each.kind != "specialization", each.mechanism != "automatic_dynamic")
    )


def candidates(run: ProgramRun, diagnosis: Diagnosis, root: str, faults: list[str]) -> Iterator[Edit]:
    """Those that are known to lose inputs come last. The user's own files are all under `root`."""
    rewrites = [each for each in diagnosis.suggestions if isinstance(each, Rewrite)]
    others = [each for each in diagnosis.suggestions if not isinstance(each, Rewrite)]
    if diagnosis.kind == "narrowed":
        # Declaring less ends the warning, and wins no size back.
        others = [each for each in others if not isinstance(each, (Declaration, Declarations))]
    in_source = [*(suggested.edits(run, each) for each in rewrites), guesses.in_source(run, diagnosis)]
    in_library = diagnosis.cause and diagnosis.cause.place and diagnosis.cause.place.library
    if (
        in_library
        and (diagnosis.kind == "recompile" or diagnosis.mechanism in ("comparison", "bounds"))
        and not any(each.is_export for each in run.sites.values())
    ):
        # A graph saved is not worth patching a library's logic.
        in_source = []
    around = [guesses.for_exports(run, diagnosis), guesses.for_compiles_later(run, diagnosis)]
    groups = [
        guesses.for_compiles(run, diagnosis),
        guesses.at_conversion(run, diagnosis),
        *(suggested.edits(run, each) for each in others),
        *([*around, *in_source] if in_library else [*in_source, *around]),
        wrong_results.edits(run, diagnosis),
        guesses.last_resorts(run, diagnosis),
    ]
    lossy = []
    for edit in itertools.chain.from_iterable(_guarded(each, faults) for each in groups):
        if all(_is_editable(each, root) for each in edit.files):
            if edit.loss:
                lossy.append(edit)
            else:
                yield edit
    yield from lossy


def _guarded(edits: Iterable[Edit], faults: list[str]) -> Iterator[Edit]:
    """A fault in making one kind of edit must not cost the others, nor what has been found."""
    try:
        yield from fitting(edits)
    except Exception as error:
        faults.append(f"{type(error).__name__}: {error}"[:200])


def _is_editable(path: str, root: str) -> bool:
    if package := paths.installed_package(path):
        return package not in ("torch", "triton", "sympy", "numpy")
    return (
        path.startswith(root)
        and not path.startswith(f"{sys.base_prefix}/lib/")
        and not paths.is_generated(path)
    )
