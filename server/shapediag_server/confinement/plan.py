"""What the engine tells the launcher, and what the launcher reports back."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

NAMESPACES, LANDLOCK = "namespaces", "landlock"
_REFUSALS = "refusals.json"
# It grows by a byte for each call that is refused, repeats included.
_ATTEMPTS = "refused-attempts"
_MOST_REFUSALS = 32
_WRITTEN, _EXISTED, _NEW = "written-paths", b"=", b"+"


class Plan(NamedTuple):
    # NAMESPACES or LANDLOCK.
    protection: str
    # Folders that are written in place. The first also takes the program's writes and the refusals.
    writable: list[str]
    # Folders in which the program is likely to write.
    expected: list[str]
    allow_network: bool = False


class Refusal(NamedTuple):
    # "network", "socket", "process" or "write".
    kind: str
    # "a connection to 127.0.0.1:8080".
    what: str


class RefusalLog:
    """The launcher's side. The file is whole at every moment, since the launcher is ended by a signal."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, _REFUSALS)
        self._attempts = os.open(os.path.join(folder, _ATTEMPTS), os.O_CREAT | os.O_WRONLY, 0o600)
        self._rows: list[Refusal] = []

    def add(self, kind: str, what: str) -> None:
        os.write(self._attempts, b".")
        if (kind, what) not in self._rows and len(self._rows) < _MOST_REFUSALS:
            self._rows.append(Refusal(kind, what))
            self._write()

    def withdraw(self, ending: str) -> None:
        if any(row.what.endswith(ending) for row in self._rows):
            self._rows = [row for row in self._rows if not row.what.endswith(ending)]
            self._write()

    def _write(self) -> None:
        with open(f"{self._path}.partial", "w") as file:
            json.dump(self._rows, file)
        os.replace(file.name, self._path)


class WriteLog:
    """The paths that the program has opened for writing, renamed or removed, whether or not that worked."""

    def __init__(self, folder: str) -> None:
        self._file = os.open(os.path.join(folder, _WRITTEN), os.O_CREAT | os.O_WRONLY, 0o600)
        self._paths: set[bytes] = set()

    def add(self, path: bytes) -> None:
        if path not in self._paths:
            self._paths.add(path)
            os.write(self._file, (_EXISTED if os.path.lexists(path) else _NEW) + path + b"\0")


def read_written(folder: str | os.PathLike[str]) -> dict[str, bool] | None:
    """Each path, with whether it existed before. None for a program that is not confined."""
    try:
        with open(os.path.join(folder, _WRITTEN), "rb") as file:
            return {os.fsdecode(row[1:]): row[:1] == _EXISTED for row in file.read().split(b"\0")[:-1]}
    except FileNotFoundError:
        return None


def read_refusals(folder: str | os.PathLike[str]) -> list[Refusal]:
    try:
        with open(os.path.join(folder, _REFUSALS)) as file:
            return [Refusal(*row) for row in json.load(file)]
    except FileNotFoundError:
        return []


def count_refused(folder: str | os.PathLike[str]) -> int:
    """How many calls have been refused so far. An error that follows one may be no fault of the program."""
    try:
        return os.path.getsize(os.path.join(folder, _ATTEMPTS))
    except FileNotFoundError:
        return 0
