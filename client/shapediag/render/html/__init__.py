"""One page about a trace, with nothing outside it: no font, script or picture is fetched."""

from __future__ import annotations

import base64
import functools
import hashlib
import operator
from collections.abc import Sequence
from importlib import resources

import jinja2

from shapediag.render import shapes, words
from shapediag.render.checks import size_words
from shapediag.render.coverage import HOLDS, made_by, origin_words
from shapediag.render.html import diffs, figures, guards
from shapediag.render.html.listing import Listing
from shapediag.render.html.paths import without_folders
from shapediag.render.html.plane import Planes
from shapediag.render.sizes import ORIGINS, clipped
from shapediag_proto.parameters import format_request
from shapediag_proto.v1 import annotations_pb2, cover_pb2, profile_pb2, repair_pb2, report_pb2, sizes_pb2


def report_page(
    report: report_pb2.Report,
    annotations: annotations_pb2.Annotations,
    sizes: sizes_pb2.Sizes,
    profile: profile_pb2.Profile,
    fixes: Sequence[repair_pb2.Fix],
    coverage: cover_pb2.Coverage | None,
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=functools.partial(_without_folders, report.working_directory),
    )
    templates.globals |= {
        "listing": Listing(report, annotations, _places(fixes, coverage)),
        "summary": _summary(report, coverage),
        "figures": figures,
        "shapes": shapes,
        "words": words,
        "origins": ORIGINS,
        "clipped": clipped,
        "fixes": fixes,
        "coverage": coverage,
        "planes": coverage and Planes(coverage),
        "size_words": size_words,
        "made_by": made_by,
        "origin_words": origin_words,
        "format_request": format_request,
        "diffs": diffs,
        "guard_places": guards.places(report, sizes),
        "compile_ids": {each.id: f"compile-{number}" for number, each in enumerate(report.compiles)},
        "guards": {guard.id: guard for each in report.compiles for guard in each.guards},
        "statuses": {
            guard.id: guard.status
            for each in sizes.compiles
            for guard in each.guards
            if guard.basis == "proved"
        },
    }
    templates.tests["mentions"] = operator.contains
    assets = resources.files(__name__) / "assets"
    style, script = ((assets / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    # Should some text ever get past the escaping, the browser still runs and fetches nothing for it.
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:"
    return templates.get_template("page.html").render(
        report=report, sizes=sizes, profile=profile, style=style, script=script, policy=policy
    )


def _without_folders(working_directory: str, value: object) -> object:
    """Every text of the page passes through this, since an error's message may name a file too."""
    return without_folders(working_directory, value) if type(value) is str else value


def _places(fixes: Sequence[repair_pb2.Fix], coverage: cover_pb2.Coverage | None) -> list[report_pb2.Place]:
    """Those that come from other runs than the one that was recorded."""
    found = [step.cause for fix in fixes for step in fix.steps]
    return found + ([coverage.cause, *(each.location for each in coverage.refused)] if coverage else [])


def _summary(report: report_pb2.Report, coverage: cover_pb2.Coverage | None) -> str:
    """A cover's trace is of its warm-up calls alone, so that they went well is not the verdict."""
    line = words.summary_line(report)
    if coverage is None:
        return line
    parts = [
        each for each in line.split("; ") if coverage.verdict in HOLDS or not each.startswith("no shape")
    ]
    return "; ".join([*parts, f"warm-up plan: {coverage.verdict}"])


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
