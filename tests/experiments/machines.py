"""Runs a command as on another kind of machine: `python machines.py KIND COMMAND...`."""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

NOBODY = 65534
# By kind: the system calls that fail, as under a container's seccomp profile.
_DENIED = {
    "namespaces": {},
    "user": {},
    "container": {"unshare": errno.EPERM, "mount": errno.EPERM},
    "container_user": {"unshare": errno.EPERM, "mount": errno.EPERM},
    "bare": {"unshare": errno.EPERM, "mount": errno.EPERM, "landlock_create_ruleset": errno.ENOSYS},
}
_NUMBERS = {
    "x86_64": {"unshare": 272, "mount": 165, "landlock_create_ruleset": 444},
    "aarch64": {"unshare": 97, "mount": 40, "landlock_create_ruleset": 444},
}


def on(kind, *command):
    return [sys.executable, "-I", __file__, kind, *map(str, command)]


def hand_over(kind, folder):
    """Give a folder to the user of that kind of machine."""
    if kind.endswith("user") and os.geteuid() == 0:
        for parent, folders, files in os.walk(folder):
            for name in (".", *folders, *files):
                os.lchown(os.path.join(parent, name), NOBODY, NOBODY)


def _deny(calls):
    program = [(0x20, 0, 0, 0)]
    for name, code in calls.items():
        program += [(0x15, 0, 1, _NUMBERS[os.uname().machine][name]), (0x06, 0, 0, 0x50000 | code)]
    program.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in program))
    libc, zero = ctypes.CDLL(None), ctypes.c_ulong(0)
    assert libc.prctl(38, ctypes.c_ulong(1), zero, zero, zero) == 0
    assert libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(program), ctypes.addressof(code))) == 0


def _open_the_way(paths):
    """Python may be installed in root's home. This process alone gets a view in which others can reach it."""
    libc = ctypes.CDLL(None)
    for path in (Path(each).resolve() for each in paths):
        for closed in [each for each in path.parents if not each.stat().st_mode & 1][-1:]:
            assert libc.unshare(0x20000) == 0 and libc.mount(None, b"/", None, 1 << 14 | 1 << 18, None) == 0
            hidden = os.open(path, os.O_PATH)
            assert libc.mount(b"tmpfs", bytes(closed), b"tmpfs", 0, b"mode=755") == 0
            path.mkdir(parents=True)
            assert libc.mount(b"/proc/self/fd/%d" % hidden, bytes(path), None, 1 << 12, None) == 0


if __name__ == "__main__":
    kind, *command = sys.argv[1:]
    if kind.endswith("user") and os.geteuid() == 0:
        _open_the_way([sys.base_prefix, Path(__file__).parents[2], sys.prefix])
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    _deny(_DENIED[kind])
    os.execv(command[0], command)
