"""Finds on this machine the files that a trace names, wherever it was recorded."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from shapediag.lsp.text import Text, code_of
from shapediag_proto.v1 import annotations_pb2 as pb

_SKIPPED = ("node_modules", "__pycache__", "site-packages")
_MAX_FOLDERS = 20_000


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def as_typed(path: Path) -> Path:
    """As `shapediag trace` at the root would name it, so that one run replaces the other."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", path) if part]


class Finder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def find(self, file: pb.AnnotatedFile) -> Path | None:
        if "\0" in file.path or not (parts := _parts(file.path)):
            return None
        here = real(file.path) if os.path.isfile(file.path) else None
        if here and (file.library or here.is_relative_to(self._root)):
            return here
        if file.library:
            inside = re.split(r"[\\/](?:site|dist)-packages[\\/]", file.path)[-1]
            candidates = [Path(entry, *_parts(inside)) for entry in sys.path if entry]
        else:
            candidates = self._by_name.get(parts[-1], [])
        scores = {real(each): (_likeness(file, each), _shared_ending(parts, each)) for each in candidates}
        ranked = sorted(
            (each for each in scores if scores[each][0] >= 0.5), key=scores.__getitem__, reverse=True
        )
        tied = len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]]
        return ranked[0] if ranked and not tied else here

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for _, (folder, subfolders, names) in zip(range(_MAX_FOLDERS), os.walk(self._root), strict=False):
            subfolders[:] = [name for name in subfolders if not name.startswith(".") and name not in _SKIPPED]
            for name in names:
                if name.endswith(".py"):
                    index[name].append(Path(folder, name))
        return index


def _likeness(file: pb.AnnotatedFile, path: Path) -> float:
    """2 for the very file; else the share of the recorded lines that it holds."""
    text = Text.read(path)
    if text is None:
        return 0
    if file.sha256 in text.digests:
        return 2
    present = set(text.code) - {""}
    return sum(code_of(each.source) in present for each in file.lines) / len(file.lines)


def _shared_ending(parts: list[str], path: Path) -> int:
    return max(
        count for count in range(len(parts) + 1) if count == 0 or parts[-count:] == list(path.parts[-count:])
    )
