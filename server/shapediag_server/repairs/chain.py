"""The code that a finding leads to."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import libcst as cst

from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model import syntax
from shapediag_server.analysis.model.places import Place
from shapediag_server.editing.source import names_in, source_of, walk
from shapediag_server.editing.spots import Spot
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.records import RunRecord
from shapediag_server.torchtext import paths

_MOST_STATEMENTS, _MOST_USES = 12, 2


def spot_at(files: Files, place: Place | None, argument: str = "") -> Spot | None:
    if place is None or (source := source_of(place.file, files.read(place.file))) is None:
        return None
    span = syntax.span_of(place)
    node = source.at(place.line, (span.line, span.column, span.end_line, span.end_column) if span else None)
    return Spot(source, node, argument) if node else None


def places_of(diagnosis: Diagnosis) -> list[Place]:
    """The cause first."""
    return [step.place for step in (diagnosis.cause, *diagnosis.related) if step and step.place]


def is_editable(path: str, root: str) -> bool:
    """The user's own files are all under `root`."""
    if package := paths.installed_package(path):
        return package not in ("torch", "triton", "sympy", "numpy")
    return (
        path.startswith(root)
        and not path.startswith(f"{sys.base_prefix}/lib/")
        and not paths.is_generated(path)
    )


def spots_of(run: RunRecord, diagnosis: Diagnosis, root: str) -> list[Spot]:
    """One for each statement: those that it names, what they read, and what reads them. The nearest come first."""
    places = [each for each in places_of(diagnosis) if is_editable(each.file, root)]
    named = list(filter(None, (spot_at(run.files, each) for each in places)))
    callers = [each.caller for each in run.observation.calls] + [
        each.caller for each in run.observation.sites
    ]
    calls = {(each.file, each.line) for each in callers}
    if all((each.file, each.line) in calls for each in places):
        named += _compiled_statements(run, root)
    near = [[spot, *spot.origins(), *_uses(spot)] for spot in named]
    found: dict[cst.CSTNode, Spot] = {}
    for spot in (*(near[0] if near else ()), *named, *(each for some in near[1:] for each in some)):
        found.setdefault(spot.statement, spot)
    return list(found.values())[:_MOST_STATEMENTS]


def _uses(spot: Spot) -> Iterator[Spot]:
    """The next statements that read what it assigns."""
    source = spot.source
    assigned = {name.value for each in spot.nearby(cst.AssignTarget) for name in names_in(each)}
    after = source.span(spot.statement).end.line
    reads = (each for each in names_in(source.scope(spot.node)) if each.value in assigned - {"self"})
    later = dict.fromkeys(source.statement(each) for each in reads if source.span(each).start.line > after)
    return (Spot(source, each) for each in list(later)[:_MOST_USES])


def _compiled_statements(run: RunRecord, root: str) -> Iterator[Spot]:
    """For a finding that names no line inside the compiled code: its statements, the last to be traced first."""
    for process in run.program.processes:
        for frame in reversed(process.record.frames):
            path = process.file(frame.file).path
            spot = spot_at(run.files, Place(path, frame.line)) if is_editable(path, root) else None
            if spot and spot.source.above(spot.node, cst.FunctionDef) and any(walk(spot.node, cst.Call)):
                yield spot
