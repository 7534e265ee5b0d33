"""Points each system call on a path at the copy-on-write view."""

from __future__ import annotations

import errno
import os
import stat
import struct
from collections.abc import Callable

from shapediag_server.confinement import interpreters, paths
from shapediag_server.confinement.copies import Copies, Entry
from shapediag_server.confinement.linux import AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, syscall
from shapediag_server.confinement.paths import PathArgument
from shapediag_server.confinement.plan import RefusalLog
from shapediag_server.confinement.seccomp import OnlyWith
from shapediag_server.confinement.tracer import Handlers, Syscall

_FILE_OR_FOLDER = (stat.S_IFREG, stat.S_IFDIR)
# F_SETLK and F_SETLKW, and their forms for an open file. All four have this bit.
_LOCKING, _LOCKING_BIT = (6, 7, 37, 38), 4
# The position of the reply, among each call's arguments.
_STATS = {"stat": 1, "lstat": 1, "fstat": 1, "newfstatat": 2, "statx": 4}
_STATX_INODE_AT, _STATX_DEVICE_AT = 32, 136


class Redirection:
    def __init__(self, copies: Copies, refusals: RefusalLog, pids: set[int]) -> None:
        self._copies, self._refusals, self._pids = copies, refusals, pids
        self.conditions = {"fcntl": OnlyWith(1, _LOCKING_BIT)}
        self.handlers: Handlers = {
            **dict.fromkeys(paths.READS, self._read),
            **dict.fromkeys(paths.READLINKS, self._readlink),
            **dict.fromkeys(paths.EXECS, self._exec),
            **dict.fromkeys(paths.OPENS, self._open),
            **dict.fromkeys(paths.CREATES, self._create),
            **dict.fromkeys(paths.REMOVES, self._remove),
            **dict.fromkeys(paths.CHANGES, self._change),
            **dict.fromkeys(paths.CHANGES_BY_DESCRIPTOR, self._change_by_descriptor),
            **dict.fromkeys(paths.RENAMES, self._rename),
            **dict.fromkeys(paths.LINKS, self._link),
            **dict.fromkeys(_STATS, self._stat),
            "flock": self._change_by_descriptor,
            "fcntl": self._fcntl,
            "chdir": self._chdir,
            "getcwd": self._getcwd,
        }

    def locate(self, pid: int, path: bytes, to_create: bool) -> bytes:
        """Where the kernel finds a path of the program's."""
        entry = self._copies.find(pid, paths.absolute(pid, path), not to_create)
        return self._copies.to_replace(entry) if to_create else entry.actual

    def _find(self, call: Syscall, where: PathArgument, follow: bool | None = None) -> Entry:
        if not (path := call.text(where.position)):
            raise OSError(errno.ENOENT, "the path is empty")
        follow = where.is_followed(call) if follow is None else follow
        entry = self._copies.find(
            call.pid, paths.absolute(call.pid, path.rstrip(b"/") or path, where.folder(call)), follow
        )
        if path.endswith(b"/") and entry.kind == stat.S_IFREG:
            raise OSError(errno.ENOTDIR, "it is no folder")
        return entry

    def _point(self, call: Syscall, where: PathArgument, choose: Callable[[Entry], bytes]) -> bytes:
        """For a call that changes nothing. Return where it leads, or nothing if it is about a descriptor."""
        if not (call.args[where.position] and (path := call.text(where.position))):
            return b""
        follow = where.is_followed(call) or path.endswith(b"/")
        actual = choose(
            self._copies.find(call.pid, paths.absolute(call.pid, path, where.folder(call)), follow)
        )
        if actual != path:
            call.replace(where.position, actual)
        return actual

    def _to_read(self, entry: Entry) -> bytes:
        """A folder that was moved is copied, since its descriptor must lead back to its new path."""
        is_moved = entry.kind == stat.S_IFDIR and entry.actual != entry.path
        return self._copies.to_change(entry) if is_moved else entry.actual

    def _read(self, call: Syscall) -> None:
        self._point(call, paths.READS[call.name], self._to_read)

    def _stat(self, call: Syscall) -> None:
        actual = b"" if call.name == "fstat" else self._point(call, paths.READS[call.name], self._to_read)
        if not actual and call.name not in ("stat", "lstat"):
            actual = paths.opened_path(call.pid, call.integer(0))
        if identity := self._copies.identity(actual):
            call.after = lambda result: result or _show_identity(call, *identity)

    def _fcntl(self, call: Syscall) -> None:
        if call.integer(1) in _LOCKING:
            self._change_by_descriptor(call)

    def _chdir(self, call: Syscall) -> None:
        self._point(call, PathArgument(0), self._to_read)

    def _exec(self, call: Syscall) -> None:
        """A script learns the path by which it was started, so that stays wherever it can."""
        where = paths.EXECS[call.name]
        given = call.text(where.position)
        real = os.path.realpath(paths.absolute(call.pid, given, where.folder(call)))
        actual = self._point(call, where, lambda entry: given if entry.actual == real else entry.actual)
        if call.name == "execve" and actual:
            interpreters.start_from_view(
                call, given, actual != given, lambda path: self.locate(call.pid, path, False)
            )

    def _readlink(self, call: Syscall) -> None:
        where = paths.READLINKS[call.name]
        self._point(call, where, self._to_read)
        if call.text(where.position).startswith((b"/proc/", b"/dev/fd/")):
            call.after = lambda size: self._rename_in_reply(call, where.position + 1, size, b"")

    def _getcwd(self, call: Syscall) -> None:
        call.after = lambda size: self._rename_in_reply(call, 0, size, b"\0")

    def _rename_in_reply(self, call: Syscall, buffer: int, size: int, end: bytes) -> int:
        if size <= 0:
            return size
        known = self._copies.as_known(call.read(call.args[buffer], size - len(end))) + end
        call.write(call.args[buffer], known)
        return len(known)

    def _open(self, call: Syscall) -> None:
        where, flags = paths.OPENS[call.name], paths.open_flags(call)
        is_new = flags & os.O_CREAT and flags & os.O_EXCL
        where = where._replace(follows=False) if is_new or flags & os.O_NOFOLLOW else where
        if not flags & paths.OPEN_TO_WRITE:
            self._point(call, where, self._to_read if flags & os.O_PATH else self._to_open)
            return
        entry = self._find(call, where)
        if entry.kind and is_new:
            raise OSError(errno.EEXIST, "it exists")
        if entry.kind in _FILE_OR_FOLDER and not entry.path.startswith(b"/sys/"):
            call.replace(where.position, self._copies.to_change(entry, not flags & os.O_TRUNC))
        elif not entry.kind:
            call.replace(
                where.position, self._copies.to_replace(entry) if flags & os.O_CREAT else entry.actual
            )
        elif self._copies.is_own(entry.actual) or entry.kind == stat.S_IFLNK or self._is_harmless(entry):
            call.replace(where.position, entry.actual)
        else:
            self._refusals.add("write", f"writing to {os.fsdecode(entry.path)}")
            raise OSError(errno.EACCES, "it is outside the view")

    def _to_open(self, entry: Entry) -> bytes:
        """Reading a named pipe takes its data from the reader that it was meant for."""
        if entry.kind == stat.S_IFIFO and not self._copies.is_own(entry.actual):
            self._refusals.add("socket", f"reading the pipe {os.fsdecode(entry.path)}")
            raise OSError(errno.EACCES, "it is outside the view")
        return self._to_read(entry)

    def _is_harmless(self, entry: Entry) -> bool:
        """Whether it is a device such as a GPU, or what /proc has of the program's own processes."""
        if not entry.path.startswith(b"/proc/"):
            return entry.kind == stat.S_IFCHR
        process = entry.path.split(b"/")[2]
        return process == b"self" or (process.isdigit() and int(process) in self._pids)

    def _create(self, call: Syscall) -> None:
        where = paths.CREATES[call.name]
        if (entry := self._find(call, where)).kind:
            raise OSError(errno.EEXIST, "it exists")
        call.replace(where.position, self._copies.to_replace(entry))

    def _remove(self, call: Syscall) -> None:
        where = paths.REMOVES[call.name]
        if os.path.basename(call.text(where.position)) == b".":
            raise OSError(errno.EINVAL, "a folder is not removed by that name")
        call.replace(where.position, self._to_displace(self._existing(call, where)))
        call.after = self._forget_lookups

    def _forget_lookups(self, result: int) -> int:
        self._copies.forget_lookups()
        return result

    def _existing(self, call: Syscall, where: PathArgument) -> Entry:
        if not (entry := self._find(call, where)).kind:
            raise OSError(errno.ENOENT, "it does not exist")
        return entry

    def _to_displace(self, entry: Entry) -> bytes:
        """A folder is copied, so that the kernel sees whether it is empty."""
        return self._copies.to_change(entry) if entry.kind == stat.S_IFDIR else self._copies.to_replace(entry)

    def _change(self, call: Syscall) -> None:
        where = paths.CHANGES[call.name]
        if where.has_folder and not (call.args[where.position] and call.text(where.position)):
            self._change_by_descriptor(call)
        elif (entry := self._existing(call, where)).kind in (*_FILE_OR_FOLDER, stat.S_IFLNK):
            call.replace(where.position, self._copies.to_change(entry))
        elif self._copies.is_own(entry.actual):
            call.replace(where.position, entry.actual)
        else:
            call.result = 0

    def _change_by_descriptor(self, call: Syscall) -> None:
        """Landlock does not cover a file's mode, owner, times and locks. Those of a real file stay as they are."""
        opened = paths.opened_path(call.pid, call.integer(0))
        if opened[:1] == b"/" and not self._copies.is_own(opened):
            call.result = 0

    # These two are made here, since before Linux 5.19 Landlock refuses them between any two folders.

    def _rename(self, call: Syscall) -> None:
        old, new = paths.RENAMES[call.name]
        source = self._copies.to_replace(self._existing(call, old))
        target = self._to_displace(self._find(call, new))
        flags = call.integer(4) if call.name == "renameat2" else 0
        self._copies.forget_lookups()
        call.result = syscall("renameat2", AT_FDCWD, source, AT_FDCWD, target, flags)

    def _link(self, call: Syscall) -> None:
        old, new = paths.LINKS[call.name]
        if call.name == "linkat" and call.args[4] & AT_EMPTY_PATH and not call.text(1):
            entry = self._copies.find(call.pid, b"/proc/self/fd/%d" % call.integer(0), True)
        else:
            entry = self._existing(call, old)
        is_unnamed = entry.path.startswith(b"/proc/")
        source = entry.actual if is_unnamed else self._copies.to_change(entry)
        target = self._copies.to_replace(self._find(call, new))
        flags = AT_SYMLINK_FOLLOW if is_unnamed else 0
        call.result = syscall("linkat", AT_FDCWD, source, AT_FDCWD, target, flags)


def _show_identity(call: Syscall, device: int, inode: int) -> int:
    reply = call.args[_STATS[call.name]]
    if call.name == "statx":
        call.write(reply + _STATX_INODE_AT, struct.pack("Q", inode))
        call.write(reply + _STATX_DEVICE_AT, struct.pack("II", os.major(device), os.minor(device)))
    else:
        call.write(reply, struct.pack("QQ", device, inode))
    return 0
