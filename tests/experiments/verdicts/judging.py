"""Judges an edit to a program that is given as text."""

import difflib
from pathlib import Path

import shapediag


def verify_edit(text, *pairs):
    """In the working directory. `pairs` are old and new texts in turn."""
    Path("main.py").write_text(new := text)
    for old, instead in zip(pairs[::2], pairs[1::2], strict=True):
        assert new.count(old) == 1, old
        new = new.replace(old, instead)
    diff = difflib.unified_diff(text.splitlines(True), new.splitlines(True), "a/main.py", "b/main.py")
    return shapediag.verify("main.py", patch="".join(diff).encode())
