"""What has changed in the user's git repository."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2

_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t][\w., \t]*(?:\([\w,\s]*)?", re.MULTILINE)


def top_level(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def changes_since(revision: str, folder: Path) -> list[job_pb2.FileChange]:
    """From that revision to the files as they are now.

    A file that git does not track is new only if the change begins to import it. The others, such as
    the script that shows the problem, are needed before the change too.
    """
    if (top := top_level(folder)) is None:
        raise Error(f"--since needs a git repository, and {folder} is not in one")
    wanted = f"{revision}^{{commit}}"
    commit = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", wanted).decode().strip()
    if not commit.isalnum():
        raise Error(f"--since {revision[:200]!r} names no commit in {top}", "NOT_FOUND")
    listed = _names(top, "diff", "-z", "--name-status", "--no-renames", "--ignore-submodules", commit, "--")
    changes = [
        _change(top / name, None if state == "A" else _git(top, "cat-file", "--filters", f"{commit}:{name}"))
        for state, name in zip(listed[::2], listed[1::2], strict=True)
        if not (top / name).is_symlink()
    ]
    changes = [each for each in changes if each.before != each.after or not each.after]
    if not changes:
        raise Error(f"nothing that git tracks has changed since {revision}")
    imported = {name for each in changes for name in _imports(each.after) - _imports(each.before)}
    for name in _names(top, "ls-files", "-z", "--others", "--exclude-standard", "*.py"):
        path = top / name
        module = path.parent.name if path.stem == "__init__" else path.stem
        if module in imported and "site-packages" not in Path(name).parts and name not in listed:
            changes.append(_change(path, None))
    return changes


def _imports(content: bytes) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_IMPORT.findall(content.decode(errors="ignore")))))


def _change(path: Path, before: bytes | None) -> job_pb2.FileChange:
    try:
        return job_pb2.FileChange(
            path=str(path), before=before, after=path.read_bytes() if path.is_file() else None
        )
    except OSError as error:
        raise Error.from_os(f"read {path}", error) from None
    except ValueError:
        raise Error(f"{str(path)[:200]!a} is not a usable file name") from None


def _names(top: Path, *arguments: str) -> list[str]:
    return os.fsdecode(_git(top, *arguments)).split("\0")[:-1]


def _git(top: Path, *arguments: str) -> bytes:
    """A command that fails in silence has answered no, and gives nothing."""
    try:
        run = subprocess.run(["git", *arguments], cwd=top, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise Error.from_os("run git", error) from None
    if run.returncode and (run.stderr or run.returncode != 1):
        said = run.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
        raise Error(f"git {arguments[0]} failed: {said or run.returncode}")
    return run.stdout
