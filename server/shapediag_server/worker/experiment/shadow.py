"""Sends the program's writes to a scratch folder, where it finds them again.

This covers Python's own file functions, torch.save and safetensors. It is no sandbox: it does not cover other
native code, new processes or the network.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import os
import shutil
import sys
import tempfile
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shapediag_server.worker.imports import after_import

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_open, _lstat, _mkdir = open, os.lstat, os.mkdir


def _exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


class Shadow:
    def __init__(self, scratch: Path, *real: Path) -> None:
        """The files and folders `real` are written in place."""
        self._root, self._temporary = str(scratch / "shadow"), scratch / "tmp"
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        # Downloads are wanted again, and native code reads them.
        shared = (
            *map(str, (scratch, *real)),
            "/dev",
            "/proc",
            "/sys",
            cache,
            os.environ.get("HF_HOME") or cache,
        )
        self._shared = tuple(os.path.join(os.path.abspath(each), "") for each in shared)
        # The files that were written and the folders that were made.
        self._moved: set[str] = set()
        self._lifted = False
        self._usual_temporary = tempfile.gettempdir()

    def put(self, path: str, content: bytes) -> None:
        with _open(self._written(path, force=True), "wb") as file:
            file.write(content)

    def install(self) -> None:
        self._temporary.mkdir()
        os.environ["TMPDIR"] = tempfile.tempdir = str(self._temporary)
        for owner, name in ((builtins, "open"), (io, "open"), (tokenize, "_builtin_open")):
            self._replace(owner, name, self._opening)
        for name in ("stat", "lstat", "access", "scandir"):
            self._replace(os, name, self._reading)
        for name in ("remove", "unlink", "rmdir", "chmod", "utime"):
            self._replace(os, name, self._altering)
        self._replace(shutil, "rmtree", self._altering)
        for name in ("rename", "replace", "link", "symlink"):
            self._replace(os, name, self._moving)
        self._replace(os, "open", self._opening_descriptor)
        self._replace(os, "mkdir", self._making)
        self._replace(os, "listdir", self._listing)
        after_import("torch", lambda: self._saving("torch.serialization", "_open_zipfile_writer", 0))
        after_import("safetensors.torch", lambda: self._saving("safetensors.torch", "save_file", 1))

    def lift(self) -> None:
        """From now on every path is the real one again."""
        self._moved.clear()
        self._shared, self._lifted = (os.sep,), True
        os.environ["TMPDIR"] = tempfile.tempdir = self._usual_temporary

    def _replace(self, owner: object, name: str, handler: Callable[..., Any]) -> None:
        real = getattr(owner, name)

        def replacement(*args: Any, **kwargs: Any) -> Any:
            first = args[0] if args else kwargs.pop("file", None)
            if self._lifted or first is None or isinstance(first, int) or kwargs.get("dir_fd") is not None:
                return real(*(args or ([] if first is None else [first])), **kwargs)
            return handler(real, first, *args[1:], **kwargs)

        # A class that keeps it as an attribute must not bind it, as it would not bind the real one.
        setattr(owner, name, functools.update_wrapper(functools.partial(replacement), real))
        for supporting in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if real in supporting:
                supporting.add(getattr(owner, name))

    def _read(self, path: Any) -> Any:
        whole = os.path.abspath(os.fsdecode(path))
        return self._root + whole if whole in self._moved else path

    def _written(self, path: Any, keep: bool = False, force: bool = False) -> Any:
        whole = os.path.abspath(os.fsdecode(path))
        if whole not in self._moved:
            if os.path.join(whole, "").startswith(self._shared) and not force:
                return path
            for folder in reversed(Path(self._root + whole).parents):
                with contextlib.suppress(OSError):
                    _mkdir(folder)
            if keep and _exists(whole):
                with _open(whole, "rb") as real, _open(self._root + whole, "wb") as copy:
                    shutil.copyfileobj(real, copy)
            self._moved.add(whole)
        return self._root + whole

    def _opening(self, real: Any, path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        writes = not set(mode).isdisjoint("wax+") and "opener" not in kwargs
        return real(
            self._written(path, "w" not in mode) if writes else self._read(path), mode, *args, **kwargs
        )

    def _opening_descriptor(self, real: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        writes = flags & _WRITING and not os.path.isdir(path)
        place = self._written(path, not flags & os.O_TRUNC) if writes else self._read(path)
        return real(place, flags, *args, **kwargs)

    def _reading(self, real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return real(self._read(path), *args, **kwargs)

    def _listing(self, real: Any, path: Any) -> Any:
        whole = os.path.abspath(os.fsdecode(path))
        added = [os.path.basename(each) for each in self._moved if os.path.dirname(each) == whole]
        present = [each for each in added if _exists(os.path.join(self._root + whole, each))]
        return list(dict.fromkeys([*real(self._read(path)), *([] if isinstance(path, bytes) else present)]))

    def _making(self, real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return real(self._read(path) if os.path.lexists(path) else self._written(path), *args, **kwargs)

    def _altering(self, real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        """What would be done to one of the user's own files is left undone."""
        whole = os.path.abspath(os.fsdecode(path))
        is_users = whole not in self._moved and not whole.startswith(self._shared) and _exists(whole)
        return None if is_users else real(self._read(path), *args, **kwargs)

    def _moving(self, real: Any, source: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        if real.__name__ == "symlink":
            return real(source, self._written(target), *args, **kwargs)
        whole = os.path.abspath(os.fsdecode(source))
        inside = [each.removeprefix(whole) for each in self._moved if each.startswith(whole + os.sep)]
        source = self._written(source, keep=not os.path.isdir(source))
        if not _exists(source) and _exists(whole):
            _mkdir(source)
        real(source, self._written(target), *args, **kwargs)
        self._moved.update(os.path.abspath(os.fsdecode(target)) + each for each in inside)
        return None

    def _saving(self, module: str, name: str, position: int) -> None:
        """These hand a path to native code."""
        real = getattr(sys.modules[module], name)

        @functools.wraps(real)
        def save(*args: Any, **kwargs: Any) -> Any:
            given = list(args)
            if len(given) > position and isinstance(given[position], (str, os.PathLike)):
                given[position] = self._written(given[position])
            elif "filename" in kwargs:
                kwargs["filename"] = self._written(kwargs["filename"])
            return real(*given, **kwargs)

        setattr(sys.modules[module], name, save)
