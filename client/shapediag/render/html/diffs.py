"""The diff of a fix, as a page shows it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shapediag.render.html.paths import without_folders

_CLASSES = {"+": "added", "-": "removed", "@": "dim", "\\": "dim"}


def lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each with its class."""
    for line in diff.removesuffix("\n").split("\n"):
        is_header = line.startswith(("--- a/", "+++ b/", "--- /dev/null"))
        yield "dim" if is_header else _CLASSES.get(line[:1], ""), line.rstrip("\r")


def obstacle(diff: str, working_directory: str) -> str:
    """Why `git apply` would refuse a copy from the page; empty if it would not."""
    if without_folders(working_directory, diff) != diff:
        return "the page shortens the absolute paths in it"
    if "\N{REPLACEMENT CHARACTER}" in diff:
        return "its file is not UTF-8"
    if re.search(r'^\+\+\+ "?b/\.\./', diff, re.MULTILINE):
        return "it changes a file above the working directory"
    return ""
