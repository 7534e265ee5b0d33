"""The files that `export` has made, until its client has fetched them."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1.export_pb2 import FileChunk

_CHUNK_BYTES, _KEPT_SECONDS = 1 << 20, 24 * 3600


def new_folder(store: Path, job_id: str) -> Path:
    """It also removes those that nobody came for."""
    for each in (store / "exports").glob("*"):
        with contextlib.suppress(OSError):
            if each.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(each)
    return store / "exports" / job_id


def take(store: Path, job_id: str) -> Iterator[FileChunk]:
    folder = next((each for each in (store / "exports").glob("*") if each.name == job_id), None)
    if folder is None:
        raise Error(f"job {job_id[:80]} has no export, or it has been fetched", "NOT_FOUND")
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            while data := file.read(_CHUNK_BYTES):
                yield FileChunk(name=path.name, data=data)
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        folder.parent.rmdir()
