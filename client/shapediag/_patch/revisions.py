"""What has changed in the user's git repository."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2

_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t][\w., \t]*(?:\([\w,\s]*)?", re.MULTILINE)
# git's modes for an entry that is no regular file.
_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"
# git sets these for its hooks. They would point a submodule's commands at the outer repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def top_level(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def changes_since(revision: str, folder: Path) -> list[job_pb2.FileChange]:
    """From that revision to the files as they are now, those of submodules included.

    A file that git does not track is new only if the change begins to import it. The others, such as
    the script that shows the problem, are needed before the change too.
    """
    if (top := top_level(folder)) is None:
        raise Error(f"--since needs a git repository, and {folder} is not in one")
    if not (commit := _commit(top, revision)):
        raise Error(f"--since {revision[:200]!r} names no commit in {top}", "NOT_FOUND")
    old_contents: dict[Path, bytes | None] = {}
    repositories = _collect(top, commit, old_contents)
    changes = [_change(path, before) for path, before in old_contents.items()]
    changes = [each for each in changes if each.before != each.after or not each.after]
    if not changes:
        raise Error(f"nothing that git tracks has changed since {revision}")
    imported = {name for each in changes for name in _imports(each.after) - _imports(each.before)}
    for repository in repositories:
        for name in _names(repository, "ls-files", "-z", "--others", "--exclude-standard", "*.py"):
            path = repository / name
            module = path.parent.name if path.stem == "__init__" else path.stem
            if module in imported and "site-packages" not in Path(name).parts and path not in old_contents:
                changes.append(_change(path, None))
    return changes


def _commit(top: Path, revision: str) -> str:
    """Its hash. Empty if the repository has no such commit."""
    wanted = f"{revision}^{{commit}}"
    found = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", wanted).decode().strip()
    return found if found.isalnum() else ""


def _collect(top: Path, tree: str, old_contents: dict[Path, bytes | None]) -> list[Path]:
    """Add what each changed file held in `tree`. Returns this repository and its submodules, at any depth."""
    # Each submodule is asked itself, since git's settings can hide its edits from the outer repository.
    submodules = dict.fromkeys(_checked_out_submodules(top), "HEAD")
    options = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty")
    listed = _names(top, "diff", *options, tree, "--")
    for entry, name in zip(listed[::2], listed[1::2], strict=True):
        path, (old_mode, new_mode, old_hash) = top / name, entry.removeprefix(":").split()[:3]
        if old_mode == _LINK or new_mode == _LINK or path.is_symlink():
            is_kept = old_mode == _LINK and path.is_symlink()
            if is_kept and os.readlink(os.fsencode(path)) == _git(top, "cat-file", "blob", old_hash):
                continue
            raise _unjudged(
                f"the symbolic link {path} has changed, and only a file's content can be put back"
            )
        if _SUBMODULE in (old_mode, new_mode):
            submodules[path] = _old_tree(path, old_hash if old_mode == _SUBMODULE else "", new_mode)
        if old_mode not in (_ABSENT, _SUBMODULE):
            old_contents[path] = _git(top, "cat-file", "--filters", f"{tree}:{name}")
        elif _SUBMODULE not in (old_mode, new_mode):
            # A folder that became a submodule has its old files in the outer repository.
            old_contents.setdefault(path, None)
    return [top, *(each for path, old in submodules.items() for each in _collect(path, old, old_contents))]


def _checked_out_submodules(top: Path) -> Iterator[Path]:
    for entry in _names(top, "ls-files", "-z", "--stage"):
        if entry.startswith(_SUBMODULE) and ((path := top / entry.partition("\t")[2]) / ".git").exists():
            yield path


def _old_tree(submodule: Path, old_commit: str, new_mode: str) -> str:
    """What to compare a changed submodule's files with: its old commit, or the empty tree if it is new."""
    if new_mode != _SUBMODULE:
        raise _unjudged(f"the submodule {submodule} was removed, so its old files cannot be read")
    if not (submodule / ".git").exists():
        raise _unjudged(
            f"the submodule {submodule} has changed and is not checked out",
            "run `git submodule update --init`",
        )
    if not old_commit:
        return _git(submodule, "hash-object", "-t", "tree", "--stdin").decode().strip()
    if not _commit(submodule, old_commit):
        raise _unjudged(
            f"the submodule {submodule} lacks its old commit {old_commit}", "fetch that commit there"
        )
    return old_commit


def _unjudged(cause: str, remedy: str = "name a revision after that change") -> Error:
    return Error(f"--since cannot judge this change: {cause}; {remedy}, or use --patch")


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
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        run = subprocess.run(
            ["git", *arguments], cwd=top, env=environment, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise Error.from_os("run git", error) from None
    if run.returncode and (run.stderr or run.returncode != 1):
        said = run.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
        raise Error(f"git {arguments[0]} failed: {said or run.returncode}")
    return run.stdout
