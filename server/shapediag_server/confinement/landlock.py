"""Has the kernel refuse every write outside some folders, whatever the tracer does."""

from __future__ import annotations

import contextlib
import os
import stat
import struct
from collections.abc import Iterator, Sequence

from shapediag_server.confinement.linux import syscall
from shapediag_server.confinement.seccomp import forbid_new_privileges

_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11
_ASK_VERSION, _PATH_BENEATH = 1, 1
# The folders in /dev that hold files and no devices.
_FILES_IN_DEV = ("shm", "mqueue", "hugepages")


def restrict(writable: Sequence[str]) -> None:
    version = syscall("landlock_create_ruleset", None, 0, _ASK_VERSION)
    to_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    every = to_files | _REMOVE_AND_MAKE | (_REFER if version >= 2 else 0)
    handled = struct.pack("QQQ", every, 0, _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    rules = syscall("landlock_create_ruleset", handled, len(handled), 0)
    # CUDA names its threads through /proc.
    allowed = dict.fromkeys(("/proc", *_devices()), to_files) | dict.fromkeys(writable, every)
    for path, access in allowed.items():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_PATH)
            syscall("landlock_add_rule", rules, _PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
    forbid_new_privileges()
    syscall("landlock_restrict_self", rules, 0)


def _devices() -> Iterator[str]:
    for entry in os.scandir("/dev"):
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISCHR(mode) or (stat.S_ISDIR(mode) and entry.name not in _FILES_IN_DEV):
            yield entry.path
