"""The source on a page: a short name for each file, and an anchor for each line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shapediag.render.html import paths
from shapediag_proto.v1 import annotations_pb2 as pb
from shapediag_proto.v1 import report_pb2 as out

# A trace holds no more of a line.
_LONGEST_LINE = 1000
# More than fits on a line of a narrow window.
_LONG_RUN = re.compile(r"(\S{30,})")
_PLACE = re.compile(r"(?<![^\s'\"`=(\[{,])([^\s'\"`=(\[{,:]+):(\d{1,8})\b")


class Mark(NamedTuple):
    """A finding's word on one line."""

    number: int
    severity: str
    note: str
    is_cause: bool


class Listing:
    def __init__(self, report: out.Report, annotations: pb.Annotations, more: Iterable[out.Place]) -> None:
        """`more` are places to list although no event names them."""
        self.files = _with_places(annotations, more).files
        self._directory = report.working_directory
        self._relative = {each.path: paths.relative(self._directory, each.path) for each in self.files}
        self._endings: dict[str, str] = {}
        self._anchors = {
            (file.path, line.line): f"f{number}-L{line.line}"
            for number, file in enumerate(self.files)
            for line in file.lines
        }
        self._marks: dict[tuple[str, int], list[Mark]] = defaultdict(list)
        for number, finding in enumerate(report.findings, 1):
            cause = Mark(number, finding.severity, finding.title, True)
            self._marks[finding.cause.file, finding.cause.line].append(cause)
            for step in finding.related:
                self._marks[step.place.file, step.place.line].append(
                    Mark(number, finding.severity, step.note, False)
                )

    def name(self, path: str) -> str:
        """From the folder where the program ran, or from the package: the reader has neither."""
        inside = paths.relative(self._directory, path)
        return self._ending(path) if inside.startswith("/") else inside

    def _ending(self, path: str) -> str:
        if path not in self._endings:
            inside = paths.relative(self._directory, path)
            self._endings[path] = paths.shortest_ending(inside, self._relative.values())
        return self._endings[path]

    def brief(self, place: out.Place) -> str:
        return f"{self._ending(place.file)}:{place.line}"

    def shortened(self, text: str) -> str:
        return paths.without_folders(self._directory, text)

    def wrappable(self, code: str) -> Iterator[str]:
        """In pieces between which a line may break, so that it need not break inside a name."""
        for position, run in enumerate(_LONG_RUN.split(self.shortened(code))):
            for piece in re.split(r"(?<=[(\[,*])", run) if position % 2 else [run]:
                is_long = position % 2 and _LONG_RUN.match(piece)
                yield from filter(None, re.split(r"(?=\.[^\W\d])", piece) if is_long else [piece])

    def split(self, text: str, near: Sequence[out.Place]) -> Iterator[str | out.Place]:
        """A sentence in pieces, of which each `file.py:12` that is one listed line is a place.

        Where files share a name, the one that has this line among the places `near` is meant.
        """
        text, start = self.shortened(text), 0
        for found in _PLACE.finditer(text):
            line = int(found[2])
            files = [
                path
                for path, name in self._relative.items()
                if paths.ends_with(name, found[1]) and self.anchor(path, line)
            ]
            files = [
                path for path in files if any((at.file, at.line) == (path, line) for at in near)
            ] or files
            if len(files) == 1:
                yield from (text[start : found.start()], out.Place(file=files[0], line=line))
                start = found.end()
        yield text[start:]

    @staticmethod
    def is_cut(source: str) -> bool:
        return len(source) >= _LONGEST_LINE

    def anchor(self, path: str, line: int) -> str:
        return self._anchors.get((path, line), "")

    def marks(self, path: str, line: int) -> list[Mark]:
        return self._marks.get((path, line), [])

    def has_marks(self, file: pb.AnnotatedFile) -> bool:
        return any(self.marks(file.path, line.line) for line in file.lines)

    def is_telling(self, file: pb.AnnotatedFile) -> bool:
        """False for a library file that the program only passed through."""
        return (
            not file.library
            or self.has_marks(file)
            or any(each.guards or each.recompiles for each in file.lines)
        )

    @staticmethod
    def pieces(place: out.Place) -> tuple[str, str, str]:
        """The line before, at and after the place's columns."""
        source = place.source.rstrip()
        if not place.end_column:
            return source.lstrip(), "", ""
        start, end = place.column, place.end_column
        return source[:start].lstrip(), source[start:end], source[end:]


def _with_places(annotations: pb.Annotations, places: Iterable[out.Place]) -> pb.Annotations:
    whole = pb.Annotations(files=annotations.files)
    for place in (each for each in places if each.file and each.source):
        file = next((each for each in whole.files if each.path == place.file), None)
        if file is None:
            file = whole.files.add(path=place.file, library=place.library)
        if all(each.line != place.line for each in file.lines):
            file.lines.add(line=place.line, source=place.source, function=place.function)
            file.lines.sort(key=lambda each: each.line)
    return whole
