"""Paths as a page gives them: the reader has none of the folders, and need not learn their names."""

from __future__ import annotations

import re
from collections.abc import Iterable

# The folders of an absolute path, and not those of a URL, of a diff's /dev/null, or the operands of a division.
_FOLDERS = re.compile(r"(?<![^\s'\"`=(\[{,])/(?!dev/null\b)(?:[^\s/'\"`<>]+/)+(?=[\w.])")
_PACKAGES = re.compile(r"/(?:site|dist)-packages/")


def without_folders(working_directory: str, text: str) -> str:
    if len(own := working_directory.rstrip("/")) > 1:
        text = re.sub(rf"(?<![\w.]){re.escape(own)}/", "", text)
    return _FOLDERS.sub(lambda found: "".join(_PACKAGES.split(found[0])[1:][-1:]), text)


def relative(working_directory: str, path: str) -> str:
    """From its package or from the working directory. A path that is in neither stays absolute."""
    inside = _PACKAGES.split(path.replace("\\", "/"))[-1]
    return inside.removeprefix(working_directory.replace("\\", "/").rstrip("/") + "/")


def ends_with(path: str, ending: str) -> bool:
    return path == ending or path.endswith(f"/{ending}")


def shortest_ending(path: str, among: Iterable[str]) -> str:
    """The file's name, with as many of its folders as tell it from the others."""
    parts = path.lstrip("/").split("/")
    others = [each for each in among if each != path and ends_with(each, parts[-1])]
    endings = ("/".join(parts[-count:]) for count in range(1, len(parts)))
    return next((end for end in endings if not any(ends_with(each, end) for each in others)), "/".join(parts))
