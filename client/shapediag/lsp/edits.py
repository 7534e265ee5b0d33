"""A fix's diff as edits to the files as the editor has them. A fix that is in any doubt has none."""

from __future__ import annotations

import difflib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec
from unidiff.patch import Hunk, PatchedFile

from shapediag._patch.patches import names_in, parsed, patched, positions, sides
from shapediag.lsp.documents import Documents, View
from shapediag.lsp.text import BOM, Text
from shapediag.lsp.traces import Shown
from shapediag_proto.errors import Error


@dataclass(frozen=True)
class FileEdit:
    uri: str
    edits: list[lsp.TextEdit]
    is_new: bool


def file_edits(documents: Documents, trace: Shown, diff: str) -> list[FileEdit]:
    """For every file of the diff, or else empty."""
    # A trace keeps a diff as UTF-8, and has lost the letters of any other encoding.
    if "\ufffd" in diff:
        return []
    try:
        found = [_file_edit(documents, trace, each) for each in parsed(diff.encode(), "the fix")]
    except Error:
        return []
    return list(filter(None, found)) if all(found) else []


def _file_edit(documents: Documents, trace: Shown, changes: PatchedFile) -> FileEdit | None:
    source, target = names_in(changes)
    path = documents.own_path(trace, target.removeprefix("b/")) if target else None
    if path is None:
        return None
    uri, text = documents.latest(path)
    is_taken = text is not None or os.path.lexists(path)
    if (source and text is None) or (not source and is_taken):
        return None
    text = text or Text("")
    views = (documents.view(trace, name) for name, local in trace.local.items() if local == path)
    view, old = next(views, None), "\n".join(text.lines)
    if view and view.text.lines != text.lines:
        return None
    if (view is None or view.edited) and not all(_has_one_place(hunk, text, view) for hunk in changes):
        return None
    new = patched(_encoded(old), changes, "the fix").decode(errors="surrogatepass")
    return FileEdit(uri, list(_text_edits(old, new, text.ending, documents.codec)), is_new=not source)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _has_one_place(hunk: Hunk, text: Text, view: View | None) -> bool:
    """If its own lines were edited, it may still fit their twins in another function."""
    found = positions([_encoded(each.removeprefix(BOM)).rstrip() for each in text.lines], sides(hunk)[0])
    if len(found) != 1:
        return text.lines == [""] and not hunk.source_length
    own = range(hunk.source_start, hunk.source_start + hunk.source_length)
    return view is None or all(
        view.anchors.get(each.line) == found[0] + each.line - own.start
        for each in view.file.lines
        if each.line in own
    )


def _text_edits(old: str, new: str, ending: str, codec: PositionCodec) -> Iterator[lsp.TextEdit]:
    def position(line: int, passed: str) -> lsp.Position:
        return lsp.Position(line + passed.count("\n"), codec.client_num_units(passed.rpartition("\n")[2]))

    before, after = (io.StringIO(each).readlines() for each in (old, new))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            continue
        gone, come = "".join(before[start:end]), "".join(after[new_start:new_end])
        head = _shared(gone, come)
        tail = _shared(gone[head:][::-1], come[head:][::-1])
        span = lsp.Range(position(start, gone[:head]), position(start, gone[: len(gone) - tail]))
        yield lsp.TextEdit(span, come[head : len(come) - tail].replace("\n", ending))


def _shared(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)
