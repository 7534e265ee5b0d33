"""Writes a fix to the user's files: all of them, or none."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2


def write_changes(changes: Sequence[job_pb2.FileChange]) -> None:
    # A link stays a link.
    paths = [Path(os.path.realpath(each.path)) for each in changes]
    staged: list[Path] = []
    written: list[tuple[Path, job_pb2.FileChange]] = []
    try:
        for path, change in zip(paths, changes, strict=True):
            if (path.read_bytes() if path.exists() else None) != (
                change.before if change.HasField("before") else None
            ):
                raise Error(f"{change.path} has changed since it was read, so nothing was written", "ABORTED")
            if path.exists() and not os.access(path, os.W_OK):
                raise Error(f"{change.path} is read-only, so nothing was written", "PERMISSION_DENIED")
            staged.append(_beside(path, change.after))
        for path, change, new in zip(paths, changes, staged, strict=True):
            new.replace(path) if change.HasField("after") else path.unlink()
            written.append((path, change))
        written.clear()
    except OSError as error:
        raise Error.from_os("apply the fix", error) from None
    finally:
        for path, change in written:
            with contextlib.suppress(OSError):
                _beside(path, change.before).replace(path) if change.HasField("before") else path.unlink()
        for each in staged:
            each.unlink(missing_ok=True)


def _beside(path: Path, content: bytes) -> Path:
    new = path.with_name(f".shapediag-{os.urandom(4).hex()}")
    try:
        with new.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            # In a container this runs as root, on files that belong to the user outside.
            with contextlib.suppress(OSError):
                os.chown(new, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, new)
    except BaseException:
        new.unlink(missing_ok=True)
        raise
    return new
