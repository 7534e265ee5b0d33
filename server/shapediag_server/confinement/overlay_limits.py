"""The few writes that overlays refuse and a plain run would make: each is made another way, or reported."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat

from shapediag_server.confinement import paths
from shapediag_server.confinement.paths import PathArgument
from shapediag_server.confinement.plan import RefusalLog
from shapediag_server.confinement.seccomp import OnlyWith
from shapediag_server.confinement.tracer import Handlers, Syscall

_WRITES = paths.OPENS | paths.CREATES | paths.REMOVES | paths.CHANGES
_WITH_TWO_PATHS = paths.RENAMES | paths.LINKS
# The second is overlayfs's answer for a file or folder whose owner has no id in the namespace.
_REFUSED = (-errno.EROFS, -errno.EOVERFLOW)
# Nothing fails for want of these: cached bytecode, and our own hook for child processes.
_OPTIONAL = re.compile(rb"/__pycache__\b|/shapediag-children\.pth$")


class OverlayLimits:
    def __init__(self, refusals: RefusalLog) -> None:
        self._refusals = refusals
        self.conditions = {
            "open": OnlyWith(1, paths.OPEN_TO_WRITE),
            "openat": OnlyWith(2, paths.OPEN_TO_WRITE),
        }
        self.handlers: Handlers = {
            **dict.fromkeys(_WRITES, self._write),
            **dict.fromkeys(_WITH_TWO_PATHS, self._rename_or_link),
        }

    def locate(self, pid: int, path: bytes, to_create: bool) -> bytes:
        """Where the kernel finds a path of the program's."""
        return paths.absolute(pid, path)

    def _write(self, call: Syscall) -> None:
        where = _WRITES[call.name]
        if call.name in paths.OPENS and _leads_outside(path := _path(call, where)):
            self._refusals.add("write", f"writing to {os.fsdecode(path)}")
            raise OSError(errno.EACCES, "it is outside the view")
        call.after = lambda result: self._report(call, where, result)

    def _rename_or_link(self, call: Syscall) -> None:
        old, new = _WITH_TWO_PATHS[call.name]

        def after(result: int) -> int:
            if result != -errno.EXDEV or (call.name == "renameat2" and call.integer(4) > 1):
                return self._report(call, new, result)
            try:
                (_move if call.name in paths.RENAMES else shutil.copy2)(_path(call, old), _path(call, new))
            except OSError as error:
                return self._report(call, new, -(error.errno or errno.EIO))
            return 0

        call.after = after

    def _report(self, call: Syscall, where: PathArgument, result: int) -> int:
        if result in _REFUSED and not _OPTIONAL.search(path := _path(call, where)):
            self._refusals.add("write", f"writing to {os.fsdecode(path)}")
        return result


def _path(call: Syscall, where: PathArgument) -> bytes:
    given = call.text(where.position) if call.args[where.position] else b""
    return paths.absolute(call.pid, given, where.folder(call))


def _leads_outside(path: bytes) -> bool:
    """A read-only mount still lets a disk or a named pipe be written."""
    try:
        mode = os.stat(path).st_mode
        return stat.S_ISBLK(mode) or (stat.S_ISFIFO(mode) and bool(os.statvfs(path).f_flag & os.ST_RDONLY))
    except OSError:
        return False


def _move(source: bytes, target: bytes) -> None:
    """Rename from one overlay to another, or a folder that overlayfs will not rename."""
    # A file that is renamed stays open for whoever is writing it.
    with contextlib.suppress(OSError):
        return os.rename(source, target)
    if os.path.isdir(source) and not os.path.islink(source):
        if os.path.lexists(target):
            os.rmdir(target)
        os.mkdir(target)
        for name in os.listdir(source):
            _move(os.path.join(source, name), os.path.join(target, name))
        shutil.copystat(source, target)
        os.rmdir(source)
    else:
        if os.path.lexists(target):
            os.unlink(target)
        shutil.copy2(source, target, follow_symlinks=False)
        os.unlink(source)
