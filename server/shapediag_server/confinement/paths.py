"""The system calls that take a path: where it is among their arguments, and what they do to it."""

from __future__ import annotations

import errno
import os
from typing import NamedTuple

from shapediag_server.confinement.linux import AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW
from shapediag_server.confinement.tracer import Syscall

OPEN_TO_WRITE = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CREAT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


class PathArgument(NamedTuple):
    position: int
    # The argument before it is the descriptor of the folder that it starts from.
    has_folder: bool = False
    # Whether a symbolic link at its end is followed, unless the flags say otherwise.
    follows: bool = True
    flags: int | None = None

    def folder(self, call: Syscall) -> int:
        return call.integer(self.position - 1) if self.has_folder else AT_FDCWD

    def is_followed(self, call: Syscall) -> bool:
        flags = 0 if self.flags is None else call.args[self.flags]
        return not flags & AT_SYMLINK_NOFOLLOW if self.follows else bool(flags & AT_SYMLINK_FOLLOW)


_FIRST, _FIRST_ITSELF = PathArgument(0), PathArgument(0, follows=False)
_AT, _AT_ITSELF = PathArgument(1, True), PathArgument(1, True, follows=False)

READS = {
    **dict.fromkeys(("stat", "access", "statfs", "getxattr", "listxattr"), _FIRST),
    **dict.fromkeys(("lstat", "lgetxattr", "llistxattr"), _FIRST_ITSELF),
    **dict.fromkeys(("newfstatat", "faccessat2"), PathArgument(1, True, flags=3)),
    "faccessat": _AT,
    "statx": PathArgument(1, True, flags=2),
    "inotify_add_watch": PathArgument(1),
}
READLINKS = {"readlink": _FIRST_ITSELF, "readlinkat": _AT_ITSELF}
EXECS = {"execve": _FIRST, "execveat": PathArgument(1, True, flags=4)}
OPENS = {"open": _FIRST, "creat": _FIRST, "openat": _AT}
CREATES = {
    **dict.fromkeys(("mkdir", "mknod"), _FIRST_ITSELF),
    **dict.fromkeys(("mkdirat", "mknodat"), _AT_ITSELF),
    "symlink": PathArgument(1, follows=False),
    "symlinkat": PathArgument(2, True, follows=False),
}
REMOVES = {"unlink": _FIRST_ITSELF, "rmdir": _FIRST_ITSELF, "unlinkat": _AT_ITSELF}
CHANGES = {
    **dict.fromkeys(("chmod", "chown", "truncate", "utime", "utimes", "setxattr", "removexattr"), _FIRST),
    **dict.fromkeys(("lchown", "lsetxattr", "lremovexattr"), _FIRST_ITSELF),
    **dict.fromkeys(("fchmodat", "futimesat"), _AT),
    "fchownat": PathArgument(1, True, flags=4),
    "utimensat": PathArgument(1, True, flags=3),
}
CHANGES_BY_DESCRIPTOR = ("fchmod", "fchown", "fsetxattr", "fremovexattr")
RENAMES = {
    "rename": (_FIRST_ITSELF, PathArgument(1, follows=False)),
    **dict.fromkeys(("renameat", "renameat2"), (_AT_ITSELF, PathArgument(3, True, follows=False))),
}
LINKS = {
    "link": RENAMES["rename"],
    "linkat": (PathArgument(1, True, follows=False, flags=4), RENAMES["renameat"][1]),
}


def open_flags(call: Syscall) -> int:
    return _CREAT_FLAGS if call.name == "creat" else call.integer(OPENS[call.name].position + 1)


def opened_path(pid: int, descriptor: int) -> bytes:
    """The file behind a process's descriptor, or its working directory."""
    try:
        return os.readlink(
            b"/proc/%d/cwd" % pid if descriptor == AT_FDCWD else b"/proc/%d/fd/%d" % (pid, descriptor)
        )
    except FileNotFoundError:
        raise OSError(errno.EBADF, "bad file descriptor") from None


def absolute(pid: int, path: bytes, folder: int = AT_FDCWD) -> bytes:
    return path if path[:1] == b"/" else opened_path(pid, folder).rstrip(b"/") + b"/" + path
