"""Makes the program find edited content at the real paths."""

from __future__ import annotations

import contextlib
import glob
import importlib.util
import linecache
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from shapediag_proto.v1 import experiment_pb2 as pb


def write_into_view(order: pb.ExperimentOrder) -> None:
    """For a confined process, whose writes are dropped."""
    for name in order.deleted:
        Path(name).unlink(missing_ok=True)
    for name, content in order.files.items():
        path = Path(os.path.realpath(name))
        if path.is_file() and path.read_bytes() == content:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        # A new file takes the old one's place, since that may be read-only.
        (new := path.with_name(f".{path.name}.edited")).write_bytes(content)
        with contextlib.suppress(FileNotFoundError):
            new.chmod(path.stat().st_mode)
        new.replace(path)
        # Cached bytecode is matched by size and by whole seconds, if at all.
        for cached in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
            with contextlib.suppress(OSError):
                cached.unlink()


def serve_to_imports(order: pb.ExperimentOrder) -> None:
    """For an unconfined process, which must not write them. Only Python's own loader sees them."""
    edited = {os.path.realpath(path): content for path, content in order.files.items()}
    deleted = set(map(os.path.realpath, order.deleted))
    loader: Any = SourceFileLoader
    get_code, get_data = loader.get_code, loader.get_data

    def get_edited_data(self: Any, path: str) -> Any:
        if (content := edited.get(os.path.realpath(path))) is None:
            return get_data(self, path)
        # With no time, linecache never checks it against the file.
        linecache.cache[path] = (
            len(content),
            None,
            importlib.util.decode_source(content).splitlines(True),
            path,
        )
        return content

    def get_edited_code(self: Any, name: str) -> Any:
        if (path := os.path.realpath(self.path)) in deleted:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return (
            self.source_to_code(self.get_data(self.path), self.path)
            if path in edited
            else get_code(self, name)
        )

    loader.get_code, loader.get_data = get_edited_code, get_edited_data
    sys.meta_path.append(_AddedFiles(edited))


class _AddedFiles:
    def __init__(self, edited: Mapping[str, bytes]) -> None:
        self._edited = edited

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        for folder in path or sys.path:
            for file in (f"{last}.py", os.path.join(last, "__init__.py")):
                if (whole := os.path.join(os.path.realpath(folder), file)) in self._edited:
                    return importlib.util.spec_from_file_location(name, whole)
        return None
