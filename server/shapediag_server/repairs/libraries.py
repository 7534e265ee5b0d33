"""Delivers edits to installed libraries as a module beside the script, which leaves them as they are."""

from __future__ import annotations

import difflib
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from importlib import metadata
from importlib.util import decode_source
from pathlib import Path

import jinja2
import libcst as cst

from shapediag_server.editing.source import Source, only
from shapediag_server.experiments.files import Change, Files
from shapediag_server.torchtext import paths


def delivered(original: Files, edited: Files, entry: Source | None, folder: str) -> Files:
    """With no `entry` to import it, the module is left in `folder`."""
    changes = edited.changes_from(original)
    theirs = [each for each in changes if paths.installed_package(each.path)]
    own = {each.path: each.after for each in changes if each not in theirs}
    if not theirs:
        return edited
    folder = os.path.dirname(entry.path) if entry else folder
    stem = f"patch_{paths.installed_package(theirs[0].path)}"
    names = (stem + f"_{number}" * (number > 1) for number in itertools.count(1))
    name = next(each for each in names if original.read(os.path.join(folder, f"{each}.py")) is None)
    own[os.path.join(folder, f"{name}.py")] = _module(theirs).encode()
    if entry:
        own[entry.path] = _importing(entry, name)
    return original.but(own)


def _module(changes: Sequence[Change]) -> str:
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("patch_module.py.jinja").read_text(), keep_trailing_newline=True
    )
    modules = {
        paths.without_environment(each.path)
        .removesuffix(".py")
        .removesuffix("/__init__")
        .replace("/", "."): each
        for each in changes
    }
    return template.render(
        versions=json.dumps(dict(filter(None, map(_distribution, changes)))),
        changes={
            name: [tuple(map(_literal, piece)) for piece in pieces(each)] for name, each in modules.items()
        },
    )


def _distribution(change: Change) -> tuple[str, str] | None:
    inner, package = paths.without_environment(change.path), paths.installed_package(change.path)
    installed = metadata.distributions(path=[change.path.removesuffix(inner)])
    for each in sorted(installed, key=lambda each: each.name != package):
        if inner in (each.read_text("RECORD") or ""):
            return each.name, each.version
    return None


def pieces(change: Change) -> Iterator[tuple[str, str]]:
    """Each with as many of the lines above it as make it unique, once the pieces before it are replaced."""
    old, new = (
        decode_source(each or b"").splitlines(keepends=True) for each in (change.before, change.after)
    )
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if tag != "equal":
            text, first = "".join([*new[:new_start], *old[start:]]), new_start
            end_of = "".join(old[start:end])
            while first and (
                not (piece := "".join(new[first:new_start]) + end_of).strip() or text.count(piece) != 1
            ):
                first -= 1
            above = "".join(new[first:new_start])
            below = "".join(old[end:]) if not first and text.count(above + end_of) != 1 else ""
            yield above + end_of + below, above + "".join(new[new_start:new_end]) + below


def _literal(text: str) -> str:
    lines = (json.dumps(each, ensure_ascii=False) for each in text.splitlines(keepends=True) or [""])
    return f"\n{' ' * 12}".join(lines)


def _importing(entry: Source, name: str) -> bytes:
    """Above every import but those from the future."""
    body = list(entry.module.body)
    at = int(entry.module.get_docstring() is not None)
    while (
        isinstance(first := only(body[at]), cst.ImportFrom)
        and getattr(first.module, "value", "") == "__future__"
    ):
        at += 1
    line = cst.parse_statement(f"import {name}  # noqa: F401\n").with_changes(
        leading_lines=body[at].leading_lines
    )
    body[at : at + 1] = [line, body[at].with_changes(leading_lines=())]
    return entry.module.with_changes(body=body).bytes
