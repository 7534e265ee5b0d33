"""The contents of the files that a program has written, as tensors and texts where they are such."""

from __future__ import annotations

import contextlib
import gc
import gzip
import hashlib
import io
import os
import pickle
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from shapediag_server.worker.arguments import leaves
from shapediag_server.worker.experiment.results import Results, portable_or_folded

ABSENT = "absent"
# What Python, torch and shapediag write for themselves.
_NOT_SHOWN = re.compile(
    r"^/(dev|proc|sys)/|/(__pycache__|torchinductor_[^/]*|\.triton|\.nv)/|/shapediag-children\.pth$|\.(edited|lock)$"
)
# What a run in eager mode writes in place of an export.
_PLACEHOLDER, _MOST_PLACEHOLDER_BYTES = re.compile(rb"shapediag placeholder|shapediag\.site"), 1 << 20
_MOST_TEXT_BYTES, _MOST_READ_BYTES, _MOST_LEAVES = 16 << 20, 4 << 30, 100_000


def flush_open_files() -> None:
    """As the interpreter would at its exit."""
    for each in gc.get_objects():
        if issubclass(type(each), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(OSError, ValueError):
                each.flush()


def contents(written: Mapping[str, bool], own: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By path, the fields of a `Results`. `own` are the files and folders that the experiment itself writes."""
    found, budget = {}, _MOST_READ_BYTES
    ours = tuple(os.path.join(os.path.realpath(path), "") for path in own)
    for path in sorted({path for path in _files(written) if not os.path.join(path, "").startswith(ours)}):
        results = Results()
        try:
            budget -= os.path.getsize(path)
            _read(Path(path), results, budget > 0)
        except OSError:
            results.outputs[""] = ABSENT
        found[path] = vars(results)
    return found


def _files(written: Mapping[str, bool]) -> Iterator[str]:
    """A folder was renamed, with all that is in it."""
    for path, existed in zip(map(os.path.realpath, written), written.values(), strict=True):
        if _NOT_SHOWN.search(path):
            continue
        if os.path.isdir(path):
            yield from (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
        elif os.path.isfile(path) or (existed and not os.path.lexists(path)):
            yield path


def _read(path: Path, results: Results, may_load: bool) -> None:
    if path.stat().st_size < _MOST_PLACEHOLDER_BYTES and _PLACEHOLDER.search(path.read_bytes()):
        results.outputs[""] = "an export"
        return
    if may_load:
        with contextlib.suppress(Exception):
            parts = dict(_bounded(leaves(_loaded(path), "")))
            results.outputs = portable_or_folded(parts)
            if results.outputs:
                return
        with contextlib.suppress(UnicodeDecodeError, gzip.BadGzipFile, EOFError):
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                content = file.read(_MOST_TEXT_BYTES + 1)
            if len(content) <= _MOST_TEXT_BYTES and b"\0" not in content:
                results.texts[""] = content.decode()
                return
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    results.outputs["'s checksum"] = digest.hexdigest()[:12]


def _bounded(parts: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for count, part in enumerate(parts):
        if count > _MOST_LEAVES:
            raise ValueError("it has too many parts")
        yield part


def _loaded(path: Path) -> Any:
    """A pickle is safe to load here: this very program wrote it."""
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"\x93NUMPY") or path.suffix == ".npz":
        loaded = sys.modules["numpy"].load(path, allow_pickle=True)
        return dict(loaded) if hasattr(loaded, "files") else loaded
    if start.startswith(b"PK"):
        loaded = torch.load(path, map_location="cpu", weights_only=False, mmap=True)
        return loaded.state_dict() if isinstance(loaded, torch.nn.Module) else loaded
    if start.startswith(b"\x80"):
        return pickle.loads(path.read_bytes())
    if start[8:9] == b"{" and b"\0" in start[:8]:
        from safetensors.torch import load_file

        return load_file(path)
    raise ValueError("it holds no tensors")
