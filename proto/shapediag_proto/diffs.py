"""Writes a change to a file as a unified diff."""

from __future__ import annotations

import difflib
import io

from shapediag_proto.v1 import job_pb2


def unified(change: job_pb2.FileChange, name: str) -> bytes:
    """In the file's own encoding and line ends, so that `git apply` and `patch -p1` take it."""
    old, new = (io.BytesIO(each).readlines() for each in (change.before, change.after))
    source = _header(f"a/{name}") if change.HasField("before") else "/dev/null"
    target = _header(f"b/{name}") if change.HasField("after") else "/dev/null"
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, source.encode(), target.encode())
    return b"".join(
        each if each.endswith(b"\n") else each + b"\n\\ No newline at end of file\n" for each in lines
    )


def git_header(change: job_pb2.FileChange, name: str) -> bytes:
    """The lines before `unified` that make git read the name from the top of the repository."""
    source, target = (_header(f"{side}/{name}").removesuffix("\t") for side in "ab")
    lines = [f"diff --git {source} {target}\n"]
    lines += ["new file mode 100644\n"] * (not change.HasField("before"))
    lines += ["deleted file mode 100644\n"] * (not change.HasField("after"))
    return "".join(lines).encode()


def _header(path: str) -> str:
    """As git writes it. Without the tab, `patch` would end the name at its first space."""
    escaped = path.translate({ord(each): f"\\{ord(each):03o}" for each in '\t\n\r"\\'})
    return (path if escaped == path else f'"{escaped}"') + "\t" * (" " in path)
