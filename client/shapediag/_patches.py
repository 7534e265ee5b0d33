"""Reads a unified diff, and says what it makes of each file. It writes nothing."""

from __future__ import annotations

import codecs
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2

_ABSENT = "/dev/null"


def changes_of(patch: bytes, name: str, folders: Sequence[Path]) -> list[job_pb2.FileChange]:
    """Its paths are looked for from each of the folders in turn."""
    found: dict[Path, job_pb2.FileChange] = {}
    for each in _parsed(patch, name):
        source, target = (
            None if path == _ABSENT else _unquoted(path) for path in (each.source_file, each.target_file)
        )
        if each.is_binary_file:
            raise Error(f"{name} changes the binary file {each.path}, and only text can be patched")
        path = (
            _existing([target, source], folders, name)
            if source and not each.is_added_file
            else _new(target or "", folders)
        )
        change = found.setdefault(
            path, job_pb2.FileChange(path=str(path), before=_read(path), after=_read(path))
        )
        if not source and change.HasField("after"):
            raise Error(f"{name} creates {each.path}, which exists already")
        change.after = patched(change.after, each, name)
        if each.is_rename and source and target:
            moved = Path(str(path).removesuffix(_unprefixed(source)), _unprefixed(target))
            found[moved] = job_pb2.FileChange(path=str(moved), before=_read(moved), after=change.after)
        if each.is_rename or not target:
            change.ClearField("after")
    changes = [
        each
        for each in found.values()
        if each.before != each.after or each.HasField("before") != each.HasField("after")
    ]
    if not changes:
        raise Error(f"{name} changes nothing")
    return changes


def _parsed(patch: bytes, name: str) -> PatchSet:
    # A line in a file's own encoding passes through as the bytes that it is.
    try:
        text = patch.decode(json.detect_encoding(patch), errors="surrogateescape")
        files = PatchSet(io.StringIO(text.rstrip("\r\n") + "\n" * 4, newline=None))
    except (UnidiffParseError, ValueError, LookupError, AttributeError, UnboundLocalError) as error:
        raise Error(f"{name} is not a well-formed unified diff: {str(error).strip()[:200]}") from None
    if not files:
        raise Error(f"{name} holds no unified diff; write one with `git diff` or `diff -u`")
    return files


def patched(content: bytes, changes: PatchedFile, name: str) -> bytes:
    """Lines may have moved. New ones end as the file's own do."""
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = content.removeprefix(mark).splitlines(keepends=True)
    ending = (lines and lines[0][len(lines[0].rstrip(b"\r\n")) :]) or b"\n"
    bare, done, result = [each.rstrip() for each in lines], 0, []
    for number, hunk in enumerate(changes, 1):
        old, new = (
            [_bytes(each.value).rstrip() for each in side]
            for side in (hunk.source_lines(), hunk.target_lines())
        )
        wanted = hunk.source_start - bool(old)
        if (at := _position(bare, old, done, wanted)) is None:
            applied = new and _position(bare, new, 0, wanted) is not None
            hint = "; it seems to be applied already, so use --since, or undo it first" if applied else ""
            raise Error(
                f"{name} does not apply: {changes.path} lacks the lines "
                f"of hunk {number}, near line {hunk.source_start}{hint}"
            )
        result += lines[done:at]
        done = at
        for line in (each for each in hunk if each.is_added or each.is_removed or each.is_context):
            if done < at + len(old) or line.is_added:
                result += (
                    [_bytes(line.value) + ending] if line.is_added else lines[done : done + line.is_context]
                )
                done += not line.is_added
    result += lines[done:]
    ended = (each if each.endswith((b"\n", b"\r")) else each + ending for each in result[:-1])
    return mark + b"".join([*ended, *result[-1:]])


def _bytes(line: str) -> bytes:
    return line.removeprefix("\ufeff").rstrip("\n").encode(errors="surrogateescape")


def _position(lines: list[bytes], piece: list[bytes], start: int, near: int) -> int | None:
    fits = (at for at in range(start, len(lines) - len(piece) + 1) if lines[at : at + len(piece)] == piece)
    return min(fits, key=lambda at: abs(at - near), default=None)


def _unquoted(path: str) -> str:
    """git writes a name with odd characters as C would."""
    if not path.startswith('"'):
        return path
    try:
        return os.fsdecode(os.fsencode(path.strip('"')).decode("unicode_escape").encode("latin-1"))
    except UnicodeError:
        return path


def _unprefixed(path: str) -> str:
    return path[2:] if path.startswith(("a/", "b/")) else path


def _spellings(path: str) -> Iterator[str]:
    """As `patch` reads it with -p1, -p0, -p2 and so on."""
    parts = path.split("/")
    yield from (_unprefixed(path), path)
    yield from ("/".join(parts[at:]) for at in range(1, len(parts)))


def _existing(names: Sequence[str | None], folders: Sequence[Path], patch: str) -> Path:
    given = [each for each in reversed(names) if each]
    # `diff -u model.py.orig model.py` means the second, and `diff -u model.py fixed.py` the first.
    given.sort(key=lambda each: not each.endswith(".py"))
    for spellings in zip(*map(_spellings, given), strict=False):
        for path in (folder / each for each in spellings for folder in folders):
            if os.path.isfile(path):
                return Path(os.path.abspath(path))
    raise Error(f"{patch} does not apply: there is no file {_unprefixed(given[0])[:200]}", "NOT_FOUND")


def _new(name: str, folders: Sequence[Path]) -> Path:
    paths = [Path(os.path.abspath(each / _unprefixed(name))) for each in folders]
    return next((each for each in paths if os.path.isdir(each.parent)), paths[0])


def _read(path: Path) -> bytes | None:
    try:
        str(path).encode()
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Error.from_os(f"read {path}", error) from None
    except ValueError:
        raise Error(f"{str(path)[:200]!a} is not a usable file name") from None
