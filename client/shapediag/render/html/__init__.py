"""One page about a trace, with nothing outside it: no font, script or picture is fetched."""

from __future__ import annotations

import base64
import functools
import hashlib
import operator
import re
from collections.abc import Iterator, Sequence
from importlib import resources

import jinja2

from shapediag.render import shapes, words
from shapediag.render.checks import size_words
from shapediag.render.coverage import made_by, origin_words
from shapediag.render.html import figures
from shapediag.render.html.listing import Listing
from shapediag.render.html.plane import Plane
from shapediag.render.sizes import ORIGINS, clipped
from shapediag_proto.parameters import format_request
from shapediag_proto.v1 import annotations_pb2, cover_pb2, profile_pb2, repair_pb2, report_pb2, sizes_pb2

_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "dim", "\\": "dim"}
# The folders of an absolute path, and not those of a URL or the operands of a division.
_FOLDERS = re.compile(r"(?<![^\s'\"`=(\[{,])/(?:[^\s/'\"`<>]+/)+(?=[\w.])")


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
        "listing": Listing(report, annotations),
        "figures": figures,
        "shapes": shapes,
        "words": words,
        "origins": ORIGINS,
        "clipped": clipped,
        "fixes": fixes,
        "coverage": coverage,
        "plane": coverage and Plane(coverage),
        "size_words": size_words,
        "made_by": made_by,
        "origin_words": origin_words,
        "format_request": format_request,
        "diff_lines": _diff_lines,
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
    if type(value) is not str:
        return value
    if len(own := working_directory.rstrip("/")) > 1:
        value = re.sub(rf"(?<![\w.]){re.escape(own)}/", "", value)
    return _FOLDERS.sub(
        lambda found: "".join(re.split(r"/(?:site|dist)-packages/", found[0])[1:][-1:]), value
    )


def _diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    for line in diff.removesuffix("\n").split("\n"):
        is_header = line.startswith(("--- a/", "+++ b/", "--- /dev/null"))
        yield "dim" if is_header else _DIFF_CLASSES.get(line[:1], ""), line.rstrip("\r")


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
