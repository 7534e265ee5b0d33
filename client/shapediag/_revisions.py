"""What has changed in the user's git repository."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2


def top_level(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def changes_since(revision: str, folder: Path) -> list[job_pb2.FileChange]:
    """From that revision to the files as they are now, with the Python files that git does not track yet."""
    if (top := top_level(folder)) is None:
        raise Error(f"--since needs a git repository, and {folder} is not in one")
    try:
        commit = (
            _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        )
    except Error as error:
        raise Error(f"--since {revision[:200]}: {error}") from None
    listed = _git(top, "diff", "--name-status", "--no-renames", "--ignore-submodules", "-z", commit).split(
        b"\0"
    )
    states = dict(zip(listed[1::2], listed[::2], strict=False))
    untracked = _git(top, "ls-files", "--others", "--exclude-standard", "-z", "*.py").split(b"\0")[:-1]
    changes = []
    for name, state in (dict.fromkeys(untracked, b"A") | states).items():
        path = top / os.fsdecode(name)
        before = (
            None if state == b"A" else _git(top, "cat-file", "--filters", f"{commit}:{os.fsdecode(name)}")
        )
        try:
            changes.append(
                job_pb2.FileChange(
                    path=str(path), before=before, after=path.read_bytes() if path.is_file() else None
                )
            )
        except OSError as error:
            raise Error.from_os(f"read {path}", error) from None
    if not changes:
        raise Error(f"nothing has changed since {revision}")
    return changes


def _git(top: Path, *arguments: str) -> bytes:
    try:
        run = subprocess.run(["git", *arguments], cwd=top, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise Error.from_os("run git", error) from None
    if run.returncode:
        raise Error(f"git says: {run.stderr.decode(errors='replace').strip()[:200]}")
    return run.stdout
