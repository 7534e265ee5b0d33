"""Recognizes a file that the program saved when it loads it again, also as a copy or from a buffer."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any, Generic, TypeVar

T = TypeVar("T")


class SavedFiles(Generic[T]):
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._saved: list[tuple[bytes, object, T]] = []

    def add(self, file: Any, value: T) -> None:
        if digest := _digest(file):
            self._saved.append((digest, _place(file), value))

    def add_placeholder(self, file: Any, value: T) -> None:
        """Writes a few bytes that stand for the value."""
        write(file, f"shapediag placeholder for {self._kind} {len(self._saved)}".encode())
        self.add(file, value)

    def find(self, file: Any) -> T | None:
        """The last that was saved with this content, and in this place if there is a choice."""
        digest = _digest(file) if self._saved else None
        alike = [(place, value) for each, place, value in reversed(self._saved) if each == digest]
        return max(alike, key=lambda each: each[0] == _place(file))[1] if alike else None


def write(file: Any, content: bytes) -> None:
    with open(file, "wb") if _is_path(file) else contextlib.nullcontext(file) as opened:
        opened.write(content)


def private_path(name: str) -> str:
    """A path that the program does not know, so that it cannot overwrite the file."""
    return os.path.join(tempfile.mkdtemp(prefix="shapediag-"), name)


def private_copy(file: Any, name: str) -> str:
    with _reading(file) as source, open(path := private_path(name), "wb") as target:
        shutil.copyfileobj(source, target)
    return path


def _is_path(file: Any) -> bool:
    return isinstance(file, (str, os.PathLike))


def _place(file: Any) -> object:
    return os.path.abspath(file) if _is_path(file) else id(file)


@contextlib.contextmanager
def _reading(file: Any) -> Iterator[IO[bytes]]:
    """From its start, without moving the program's own position in it."""
    if not _is_path(file) and file.readable():
        position = file.tell()
        try:
            file.seek(0)
            yield file
        finally:
            file.seek(position)
        return
    if not _is_path(file):
        file.flush()
    with open(file if _is_path(file) else os.fspath(file.name), "rb") as opened:
        yield opened


def _digest(file: Any) -> bytes | None:
    with contextlib.suppress(OSError, AttributeError, TypeError, ValueError), _reading(file) as opened:
        digest = hashlib.sha256()
        while chunk := opened.read(1 << 20):
            digest.update(chunk)
        return digest.digest()
    return None
