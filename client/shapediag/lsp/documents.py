"""The files as the editor has them, and a trace's places as ranges in them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from shapediag.lsp.anchors import anchor
from shapediag.lsp.paths import real
from shapediag.lsp.text import Text, indent_of
from shapediag.lsp.traces import Shown
from shapediag_proto.v1 import annotations_pb2, report_pb2


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return real(path) if path and "\0" not in path else None


@dataclass
class View:
    """One trace laid over one file."""

    trace: Shown
    file: annotations_pb2.AnnotatedFile
    uri: str
    text: Text
    recorded: Text | None
    codec: PositionCodec

    @cached_property
    def anchors(self) -> dict[int, int]:
        return anchor(self.file, self.recorded, self.text)

    @cached_property
    def lines(self) -> dict[int, annotations_pb2.AnnotatedLine]:
        """By their numbers in the editor."""
        return {self.anchors[each.line]: each for each in self.file.lines if each.line in self.anchors}

    @property
    def edited(self) -> bool:
        if not self.file.sha256:
            return any(self.anchors.get(each.line) != each.line - 1 for each in self.file.lines)
        return self.recorded is None or self.recorded.lines != self.text.lines

    @property
    def qualifiers(self) -> list[str]:
        return (
            ["stale: the file was edited after this trace"] if self.edited else []
        ) + self.trace.qualifiers

    def position(self, line: int, column: int) -> lsp.Position:
        return lsp.Position(line, self.codec.client_num_units(self.text.lines[line][:column]))

    def range(self, place: report_pb2.Place) -> lsp.Range | None:
        number = self.anchors.get(place.line)
        if number is None:
            return None
        line = self.text.lines[number]
        start, end = indent_of(line), len(line.rstrip())
        if place.end_column:
            shift = start - indent_of(place.source)
            start, end = max(place.column + shift, start), max(place.end_column + shift, start)
        return lsp.Range(self.position(number, start), self.position(number, end))


class Documents:
    def __init__(self, root: Path, codec: PositionCodec) -> None:
        self._root, self.codec = root, codec
        self._real_root = real(root)
        self.traces: list[Shown] = []
        self._open: dict[Path, tuple[str, Text]] = {}
        self._saved: dict[Path, tuple[tuple[int, int] | None, Text | None]] = {}
        # The versions that traces were made from, by hash. They outlast the save that replaces them on disk.
        self._recorded: dict[str, Text] = {}
        self._views: dict[tuple[Shown, str], View] = {}

    def show(self, traces: list[Shown]) -> None:
        self.traces, self._views = traces, {}
        wanted = {file.sha256 for trace in traces for file in trace.files.values()}
        self._recorded = {digest: text for digest, text in self._recorded.items() if digest in wanted}

    def put(self, uri: str, content: str | None) -> None:
        """The editor's text of a file, or None when it is closed."""
        if path := path_of(uri):
            self._open.pop(path, None)
            if content is not None:
                self._open[path] = uri, Text(content)

    def is_unsaved(self, path: Path) -> bool:
        saved = self._on_disk(path)
        return path in self._open and saved is not None and not saved.digests & self._open[path][1].digests

    def changed_on_disk(self) -> bool:
        return any(_stamp(path) != stamp for path, (stamp, _) in self._saved.items())

    def forget_disk(self) -> None:
        self._saved.clear()

    def at(self, uri: str) -> View | None:
        """The newest trace that ran the file, laid over it."""
        path = path_of(uri)
        for trace in self.traces:
            for recorded, local in trace.local.items():
                if local == path:
                    return self.view(trace, recorded)
        return None

    def is_own(self, trace: Shown, recorded: str) -> bool:
        """A store may be shared, and then holds other projects' traces too."""
        return not trace.files[recorded].library and trace.local[recorded].is_relative_to(self._real_root)

    def own_path(self, trace: Shown, name: str) -> Path | None:
        """The place in the workspace of a path from the folder where the trace's program ran."""
        folder = trace.report.working_directory
        if "\0" in folder + name:
            return None
        # The workspace may be a copy of that folder, and the trace may not name this file.
        here = (
            str(local).removesuffix(inside)
            for recorded, local in trace.local.items()
            if self.is_own(trace, recorded) and str(local).endswith(inside := recorded.removeprefix(folder))
            if inside != recorded
        )
        known = trace.local.get(os.path.normpath(os.path.join(folder, name)))
        path = known or real(Path(next(here, folder), name))
        return path if path.is_relative_to(self._real_root) and "site-packages" not in path.parts else None

    def latest(self, path: Path) -> tuple[str, Text | None]:
        """A file's URI, and its text in the editor or else on disk at this moment."""
        return self._open.get(path) or (self._uri(path), Text.read(path))

    def current(self) -> list[View]:
        """Of each of the workspace's own files, and any other that is open."""
        views: dict[Path, View | None] = {}
        for trace in self.traces:
            for recorded, local in trace.local.items():
                if local not in views and (local in self._open or self.is_own(trace, recorded)):
                    views[local] = self.view(trace, recorded)
        return [view for view in views.values() if view]

    def view(self, trace: Shown, recorded: str) -> View | None:
        path = trace.local.get(recorded)
        if path is None:
            return None
        file, saved = trace.files[recorded], self._on_disk(path)
        uri, text = self._open.get(path) or (self._uri(path), saved)
        if text is None:
            return None
        for version in (text, saved):
            if file.sha256 not in self._recorded and version and file.sha256 in version.digests:
                self._recorded[file.sha256] = version
        view = self._views.get((trace, recorded))
        if view is None or view.text is not text:
            view = View(trace, file, uri, text, self._recorded.get(file.sha256), self.codec)
            self._views[trace, recorded] = view
        return view

    def locate(self, trace: Shown, place: report_pb2.Place) -> lsp.Location | None:
        view = self.view(trace, place.file)
        found = view.range(place) if view else None
        return lsp.Location(view.uri, found) if view and found else None

    def describe(self, trace: Shown, place: report_pb2.Place) -> str:
        """ "model.py:12", with the line's number as it is now."""
        name = place.file.replace("\\", "/").rpartition("/")[2]
        if location := self.locate(trace, place):
            return f"{name}:{location.range.start.line + 1}"
        return f"{name}:{place.line} as recorded" if name else "no line"

    def _uri(self, path: Path) -> str:
        """Under the root as the editor spells it, which may be through a link."""
        inside = path.is_relative_to(self._real_root)
        return (self._root / path.relative_to(self._real_root) if inside else path).as_uri()

    def _on_disk(self, path: Path) -> Text | None:
        if path not in self._saved:
            self._saved[path] = _stamp(path), Text.read(path)
        return self._saved[path][1]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
