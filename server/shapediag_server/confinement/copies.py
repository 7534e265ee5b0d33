"""A copy-on-write view of the whole file tree, for where overlayfs cannot be mounted.

A folder is copied when the program first changes something in it. The copy holds an empty placeholder for each
entry, so that listing, renaming and deleting are the kernel's own. A placeholder stands for a real file or
folder, wherever it has been moved, until that is written too.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
from collections.abc import Sequence
from typing import NamedTuple

# A placeholder's modification time. Its inode alone would not do, since inodes are used again.
_PLACEHOLDER_TIME = 86_413
_MOST_LINKS = 40
_IN_PROCESS = re.compile(rb"/proc/\d+(?:/task/\d+)?/(?:fd/\d+|cwd|root)(?=/|$)")
_SELF = re.compile(rb"^/proc/(?:thread-self(?=/|$)|self(?=/(?:fd|cwd|root)\b))")


class Entry(NamedTuple):
    # As the program knows it, with no link left in it. The root is the empty path.
    path: bytes
    # Where the kernel finds it.
    actual: bytes
    # Its type as in st_mode, or 0 if it does not exist.
    kind: int


class Copies:
    def __init__(self, folder: str, in_place: Sequence[str]) -> None:
        self._root = os.fsencode(folder)
        self._in_place = {os.fsencode(path) for path in in_place}
        self._own = tuple(path + b"/" for path in (self._root, *self._in_place))
        self._origins: dict[int, bytes] = {}
        # By the inode of a copied folder: the device and inode of the real one.
        self._identities: dict[int, tuple[int, int]] = {}
        self._folders: dict[bytes, Entry] = {}
        os.mkdir(self._root)
        self._fill(self._root, b"/")
        self._top = Entry(b"", self._root, stat.S_IFDIR)

    def is_own(self, actual: bytes) -> bool:
        """Whether the program may change it."""
        return (actual + b"/").startswith(self._own)

    def as_known(self, actual: bytes) -> bytes:
        """The path by which the program knows what the kernel names so."""
        return actual[len(self._root) :] or b"/" if (actual + b"/").startswith(self._own[0]) else actual

    def identity(self, actual: bytes) -> tuple[int, int] | None:
        """The device and inode to show for a folder of the view. `rm -r` and git check that these hold."""
        if (
            not (actual + b"/").startswith(self._own[0])
            or not os.path.isdir(actual)
            or os.path.islink(actual)
        ):
            return None
        inode = os.stat(actual).st_ino
        if inode in self._identities:
            return self._identities[inode]
        parent = self.identity(os.path.dirname(actual))
        return parent and (parent[0], inode)

    def forget_lookups(self) -> None:
        self._folders.clear()

    def find(self, pid: int, path: bytes, follow: bool) -> Entry:
        """Look up an absolute path for a process. Only its last part may be missing."""
        path = self.as_known(path)
        folder, _, name = path.rpartition(b"/")
        if (start := self._folders.get(folder)) is None:
            if path.startswith((b"/proc/", b"/dev/fd")):
                return self._walk(pid, self._top, path, follow)
            start = self._walk(pid, self._top, folder + b"/", True)
            self._folders[folder] = start
        return self._walk(pid, start, name or b".", follow)

    def to_replace(self, entry: Entry) -> bytes:
        """Where to make, remove or rename it. The folder that holds it is copied."""
        if self.is_own(entry.actual):
            return entry.actual
        if entry.path.startswith((b"/proc/", b"/sys/")):
            raise OSError(errno.EACCES, "it is the kernel's")
        folder = self._root
        for name in entry.path.split(b"/")[1:-1]:
            self._copy(folder := folder + b"/" + name)
        return self._root + entry.path

    def to_change(self, entry: Entry, content: bool = True) -> bytes:
        """Where a copy of it is. Without `content`, that of a file is empty."""
        self._copy(actual := self.to_replace(entry), content)
        return actual

    def _copy(self, actual: bytes, content: bool = True) -> None:
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(actual)
            if (origin := self._origin(status)) is None:
                return
            if stat.S_ISDIR(status.st_mode):
                self._fill(actual, origin)
            else:
                if content and os.path.isfile(origin):
                    shutil.copyfile(origin, actual)
                shutil.copystat(origin, actual)
            del self._origins[status.st_ino]
            self.forget_lookups()

    def _fill(self, copy: bytes, origin: bytes) -> None:
        with contextlib.suppress(PermissionError), os.scandir(origin) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    self._add_placeholder(copy + b"/" + entry.name, entry.path)
        status = os.stat(origin)
        self._identities[os.stat(copy).st_ino] = status.st_dev, status.st_ino
        os.chmod(copy, status.st_mode | stat.S_IRWXU)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _add_placeholder(self, place: bytes, origin: bytes) -> None:
        status = os.lstat(origin)
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(origin), place)
            os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
            return
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(place)
        else:
            os.close(os.open(place, os.O_CREAT | os.O_WRONLY, 0o600))
        os.utime(place, (_PLACEHOLDER_TIME, _PLACEHOLDER_TIME))
        self._origins[os.lstat(place).st_ino] = origin

    def _origin(self, status: os.stat_result) -> bytes | None:
        return self._origins.get(status.st_ino) if status.st_mtime == _PLACEHOLDER_TIME else None

    def _walk(self, pid: int, entry: Entry, path: bytes, follow: bool) -> Entry:
        names, links = path.split(b"/")[::-1], 0
        while names:
            if entry.kind != stat.S_IFDIR:
                raise OSError(errno.ENOTDIR if entry.kind else errno.ENOENT, "no such folder")
            name = names.pop()
            if name in (b"", b"."):
                continue
            if name == b"..":
                entry = self._walk(pid, self._top, entry.path.rpartition(b"/")[0], True)
                continue
            child, target = self._child(entry, name), b""
            if child.path == b"/proc":
                whole = _SELF.sub(b"/proc/%d" % pid, b"/".join([child.path, *names[::-1]]))
                if not (target := self._through_proc(whole, follow)):
                    return Entry(whole, whole, stat.S_IFCHR)
                names = []
            elif child.kind == stat.S_IFLNK and (names or follow):
                target = os.readlink(child.actual)
            if not target:
                entry = child
            elif (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, "too many links")
            else:
                entry = self._top if target[:1] == b"/" else entry
                names += self.as_known(target).split(b"/")[::-1]
        return entry

    def _child(self, folder: Entry, name: bytes) -> Entry:
        path = folder.path + b"/" + name
        actual = path if path in self._in_place else folder.actual + b"/" + name
        try:
            status = os.lstat(actual)
            if actual.startswith(self._own[0]) and (origin := self._origin(status)):
                status = os.lstat(actual := origin)
        except FileNotFoundError:
            return Entry(path, actual, 0)
        return Entry(path, actual, stat.S_IFMT(status.st_mode))

    @staticmethod
    def _through_proc(path: bytes, follow: bool) -> bytes:
        """Where a path leads that goes through a process's open file. Empty if it stays in /proc."""
        if (link := _IN_PROCESS.match(path)) is None or (link.end() == len(path) and not follow):
            return b""
        target = os.readlink(link[0])
        is_named = target[:1] == b"/" and not target.endswith(b" (deleted)")
        return target + path[link.end() :] if is_named else b""
