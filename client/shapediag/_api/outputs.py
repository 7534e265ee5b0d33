"""Checks on the files that a command is asked to write, made before it runs anything."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from shapediag_proto.errors import Error


def require_writable(path: Path) -> None:
    if not os.path.isdir(path.parent):
        raise Error(f"cannot write {path}: there is no folder {path.parent}", "NOT_FOUND")
    if not os.access(path.parent, os.W_OK):
        raise Error(f"cannot write {path}: permission denied", "PERMISSION_DENIED")


def refuse_existing(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if os.path.isdir(path):
            raise Error(f"cannot write {path}: it is a folder")
        if os.path.lexists(path) and not force:
            raise Error(f"{path} exists; --force replaces it", "ALREADY_EXISTS")
