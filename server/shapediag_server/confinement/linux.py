"""Linux's system calls, by name, on the two processors that torch has Linux builds for."""

from __future__ import annotations

import ctypes
import os
from typing import Any, NamedTuple

# Each name has its number on x86-64, then on AArch64 if it exists there.
_NUMBERS: dict[str, tuple[int, ...]] = {
    "access": (21,),
    "bind": (49, 200),
    "chdir": (80, 49),
    "chmod": (90,),
    "chown": (92,),
    "connect": (42, 203),
    "creat": (85,),
    "execve": (59, 221),
    "execveat": (322, 281),
    "faccessat": (269, 48),
    "faccessat2": (439, 439),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "flock": (73, 32),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "fstat": (5, 80),
    "futimesat": (261,),
    "getcwd": (79, 17),
    "getsockname": (51, 204),
    "getxattr": (191, 8),
    "inotify_add_watch": (254, 27),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "ioprio_set": (251, 30),
    "kill": (62, 129),
    "landlock_add_rule": (445, 445),
    "landlock_create_ruleset": (444, 444),
    "landlock_restrict_self": (446, 446),
    "lchown": (94,),
    "lgetxattr": (192, 9),
    "link": (86,),
    "linkat": (265, 37),
    "listxattr": (194, 11),
    "llistxattr": (195, 12),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "lstat": (6,),
    "mkdir": (83,),
    "mkdirat": (258, 34),
    "mknod": (133,),
    "mknodat": (259, 33),
    "mount": (165, 40),
    "mount_setattr": (442, 442),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgget": (68, 186),
    "newfstatat": (262, 79),
    "open": (2,),
    "openat": (257, 56),
    "openat2": (437, 437),
    "pidfd_open": (434, 434),
    "prctl": (157, 167),
    "prlimit64": (302, 261),
    "ptrace": (101, 117),
    "readlink": (89,),
    "readlinkat": (267, 78),
    "removexattr": (197, 14),
    "rename": (82,),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "rmdir": (84,),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "semget": (64, 190),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setpriority": (141, 140),
    "setxattr": (188, 5),
    "shmget": (29, 194),
    "stat": (4,),
    "statfs": (137, 43),
    "statx": (332, 291),
    "symlink": (88,),
    "symlinkat": (266, 36),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unlink": (87,),
    "unlinkat": (263, 35),
    "unshare": (272, 97),
    "utime": (132,),
    "utimensat": (280, 88),
    "utimes": (235,),
}


class Processor(NamedTuple):
    column: int
    audit_arch: int
    # How many registers ptrace gives, and the positions of those that a system call uses.
    registers: int
    number: int
    arguments: tuple[int, ...]
    result: int
    stack: int


PROCESSORS = {
    "x86_64": Processor(0, 0xC000003E, 27, 15, (14, 13, 12, 7, 9, 8), 10, 19),
    "aarch64": Processor(1, 0xC00000B7, 34, 8, (0, 1, 2, 3, 4, 5), 0, 31),
}
PROCESSOR = PROCESSORS[os.uname().machine]
NUMBERS = {name: row[PROCESSOR.column] for name, row in _NUMBERS.items() if len(row) > PROCESSOR.column}

AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x400, 0x1000

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long


def syscall(name: str, *args: Any) -> int:
    """Return its result, or raise OSError with its name."""
    wide = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result: int = _syscall(NUMBERS[name], *wide)
    if result == -1:
        raise OSError(code := ctypes.get_errno(), os.strerror(code), name)
    return result
