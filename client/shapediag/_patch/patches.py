"""Reads a unified diff, and says what it makes of each file. It writes nothing."""

from __future__ import annotations

import codecs
import copy
import io
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from shapediag_proto.errors import Error
from shapediag_proto.v1 import job_pb2

_Changes = dict[Path, job_pb2.FileChange]
# a/ and b/, or git's mnemonic prefixes.
_PREFIX = re.compile(r"^[abciow]/")
# How `diff -N` dates a file that is not there.
_EPOCH = ("1970-01-01", "1969-12-31")
# The next file's header, a mail's signature, or a rule in Markdown.
_DIVIDER = re.compile(r"--- |--+ ?$")
# How `git format-patch` and `git log` begin a commit.
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{7,64}\b")


def changes_of(patch: bytes, name: str, folders: Sequence[Path]) -> list[job_pb2.FileChange]:
    """Its paths are from one of the folders."""
    files = parsed(patch, name)
    folders = sorted(folders, key=lambda each: _fitness(each, files), reverse=True)
    found: _Changes = {}
    for commit in _commits(patch, files):
        _apply(commit, name, folders, found)
    changes = [
        each
        for each in found.values()
        if each.before != each.after or each.HasField("before") != each.HasField("after")
    ]
    if not changes:
        raise Error(f"{name} changes nothing")
    return changes


def _commits(patch: bytes, files: PatchSet) -> list[list[PatchedFile]]:
    """The files of each commit of a series. A plain diff is one commit."""
    numbers, number = [], 0
    for line in _lines(patch):
        number += bool(_COMMIT.match(line))
        if line.startswith("diff --git "):
            numbers.append(number)
    commits: dict[int, list[PatchedFile]] = {}
    remaining, number = iter(numbers), 0
    for each in files:
        if _has_git_header(each):
            number = next(remaining, number)
        commits.setdefault(number, []).append(each)
    return list(commits.values())


def _apply(commit: Sequence[PatchedFile], name: str, folders: Sequence[Path], found: _Changes) -> None:
    """As in git, a copy or a rename starts from the file as it was before the commit, whatever their order."""
    at_start, destinations = copy.deepcopy(found), set[Path]()
    for each in commit:
        source, target = names_in(each)
        if each.is_binary_file or _says(each, r".*\b120000$"):
            raise Error(f"{name} changes {each.path}, which is binary or a link; only text can be patched")
        is_moved = _says(each, "(rename|copy) from ")
        origins = at_start if is_moved and _existing([source], folders, at_start) else found
        path = _existing([source] if is_moved else [source, target], folders, origins) if source else None
        if path is None and source and not each.is_added_file:
            missing = _PREFIX.sub("", source)[:200]
            raise Error(f"{name} does not apply: there is no file {missing}", "NOT_FOUND")
        path = path or _new(source, target, folders)
        change = _change(path, found)
        if not source and change.HasField("after"):
            raise Error(f"{name} creates {each.path}, which exists already")
        content = patched(_change(path, origins).after, each, name)
        if not target and content:
            raise Error(f"{name} does not apply: it deletes {each.path}, which has other lines too")
        if not target or (_says(each, "rename from ") and path not in destinations):
            change.ClearField("after")
        if target:
            destinations.add(destination := _new("", target, folders) if is_moved else path)
            _change(destination, found).after = content


def _lines(patch: bytes) -> list[str]:
    # A line in a file's own encoding passes through as the bytes that it is.
    text = patch.decode(json.detect_encoding(patch), errors="surrogateescape")
    # Blank lines of context at the very end are often trimmed away.
    return [each.rstrip("\r") + "\n" for each in [*text.split("\n" if "\n" in text else "\r"), "", "", ""]]


def parsed(patch: bytes, name: str) -> PatchSet:
    try:
        lines = _lines(patch)
        files = PatchSet(io.StringIO("".join(lines)))
    except (UnidiffParseError, ValueError, LookupError, AttributeError, UnboundLocalError) as error:
        raise _malformed(name, str(error)) from None
    if not files:
        raise Error(f"{name} holds no unified diff; write one with `git diff` or `diff -u`")
    # unidiff takes what it does not understand for commentary, and half a change would be judged.
    hunks = [hunk for each in files for hunk in each]
    if sum(each.startswith("@@") for each in lines) > len(hunks):
        raise _malformed(name, "a hunk must begin like @@ -12,7 +12,8 @@")
    for hunk in hunks:
        end = max(each.diff_line_no or 0 for each in hunk)
        for number, line in enumerate(itertools.islice(lines, end, None), end + 1):
            if line[0] not in " +-\\\n" or _DIVIDER.match(line):
                break
            if line[0] in "+-":
                raise _malformed(name, f"line {number} is beyond what its hunk's @@ line counts")
    return files


def _malformed(name: str, reason: str) -> Error:
    shown = "".join(filter(str.isprintable, reason))[:200]
    return Error(f"{name} is not a well-formed unified diff ({shown}); write it with `git diff` or `diff -u`")


def patched(content: bytes, changes: PatchedFile, name: str) -> bytes:
    """Lines may have moved. New ones end as the file's own do."""
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = io.BytesIO(content.removeprefix(mark)).readlines()
    ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    bare, done, shift, result = [each.rstrip() for each in lines], 0, 0, []
    for number, hunk in enumerate(changes, 1):
        old, new = sides(hunk)
        stated = hunk.source_start - bool(old)
        fits = (each for each in positions(bare, old) if each >= done)
        at = min(fits, key=lambda each: abs(each - stated - shift), default=None)
        if at is None or _is_repeated(hunk, bare, at):
            applied = new and positions(bare, new)
            problem = "seems to be applied already; undo it, or use --since" if applied else "fits nowhere"
            raise Error(
                f"{name} does not apply: hunk {number} of {changes.path}, "
                f"near line {hunk.source_start}, {problem}"
            )
        result += lines[done:at]
        done, shift = at, at - stated
        for line, following in itertools.zip_longest(hunk, hunk[1:]):
            if line.is_added:
                result.append(_bytes(line.value) + ending * (not following or following.line_type != "\\"))
            elif line.is_context:
                result.append(lines[done])
            done += line.is_context or line.is_removed
    result += lines[done:]
    ended = (each if each.endswith(b"\n") else each + ending for each in result[:-1])
    return mark + b"".join([*ended, *result[-1:]])


def sides(hunk: Hunk) -> tuple[list[bytes], list[bytes]]:
    """Its lines before and after, less the space at their ends."""
    old, new = (
        [_bytes(each.value).rstrip() for each in side] for side in (hunk.source_lines(), hunk.target_lines())
    )
    return old, new


def positions(lines: list[bytes], piece: list[bytes]) -> list[int]:
    return [at for at in range(len(lines) - len(piece) + 1) if lines[at : at + len(piece)] == piece]


def _is_repeated(hunk: Hunk, lines: list[bytes], at: int) -> bool:
    """An applied hunk still fits where its lines have a twin, or if it adds to a file's top or end."""
    old, new = sides(hunk)
    is_moved = old and at != hunk.source_start - 1
    if is_moved and hunk.target_start - 1 in positions(lines, new) and not positions(old, new):
        return True
    kinds = "".join(each.line_type for each in hunk).replace("\\", "")
    start = at - (len(kinds) - len(kinds.lstrip("+")))
    grows_at_edge = 0 < len(old) < len(new) and "+" in (kinds[0], kinds[-1])
    return grows_at_edge and start >= 0 and lines[start : start + len(new)] == new


def _bytes(line: str) -> bytes:
    return line.removeprefix("\ufeff").rstrip("\n").encode(errors="surrogateescape")


def _has_git_header(changes: PatchedFile) -> bool:
    return (changes.patch_info or [""])[0].startswith("diff --git ")


def _says(changes: PatchedFile, pattern: str) -> bool:
    """Whether a line of git's header for the file matches."""
    own = itertools.takewhile(str.strip, (changes.patch_info or [""])[1:])
    return _has_git_header(changes) and any(re.match(pattern, each) for each in own)


def names_in(changes: PatchedFile) -> tuple[str, str]:
    """Before and after, with their prefixes. Empty where there is no file."""
    source, target = (
        "" if each == "/dev/null" else _unquoted(each) for each in (changes.source_file, changes.target_file)
    )
    is_gone = changes.is_removed_file and (changes.target_timestamp or "").startswith(_EPOCH)
    return source, "" if is_gone else target


def _unquoted(path: str) -> str:
    """git writes a name with odd characters as C would."""
    if not path.startswith('"'):
        return path.rstrip()
    try:
        return os.fsdecode(codecs.escape_decode(os.fsencode(path[1:-1]))[0])
    except ValueError:
        return path


def _fitness(folder: Path, files: PatchSet) -> tuple[int, bool]:
    """git's paths are from the top of the repository, wherever it was run."""
    held = sum(os.path.isfile(folder / _PREFIX.sub("", names_in(each)[0])) for each in files)
    return held, _has_git_header(files[0]) and os.path.exists(folder / ".git")


def _spellings(path: str) -> Iterator[str]:
    """As `patch` reads it with -p1, -p0, -p2 and so on."""
    parts = path.split("/")
    yield from (_PREFIX.sub("", path), path)
    yield from ("/".join(parts[at:]) for at in range(1, len(parts)))


def _existing(names: Sequence[str], folders: Sequence[Path], found: _Changes) -> Path | None:
    # `diff -u model.py.orig model.py` means the second, and `diff -u model.py fixed.py` the first.
    given = sorted(filter(None, names), key=lambda each: not each.endswith(".py"))
    for spellings in itertools.zip_longest(*map(_spellings, given), fillvalue=""):
        for path in (Path(os.path.abspath(folder / each)) for each in spellings for folder in folders):
            if found[path].HasField("after") if path in found else os.path.isfile(path):
                return path
    return None


def _new(source: str, target: str, folders: Sequence[Path]) -> Path:
    name = _PREFIX.sub("", source or target)
    # `diff -ruN old new` names the two trees, and this folder may be neither.
    tree, _, inside = source.partition("/")
    if inside and source != target and target.endswith(f"/{inside}") and not os.path.isdir(folders[0] / tree):
        name = inside
    return Path(os.path.abspath(folders[0] / name))


def _change(path: Path, found: _Changes) -> job_pb2.FileChange:
    """A series of commits may come back to a file."""
    if path not in found:
        content = _read(path)
        found[path] = job_pb2.FileChange(path=str(path), before=content, after=content)
    return found[path]


def _read(path: Path) -> bytes | None:
    try:
        str(path).encode()
        if path.exists() and not path.is_file():
            raise Error(f"{path} is not a regular file, so it cannot be patched")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Error.from_os(f"read {path}", error) from None
    except ValueError:
        raise Error(f"{str(path)[:200]!a} is not a usable file name") from None
