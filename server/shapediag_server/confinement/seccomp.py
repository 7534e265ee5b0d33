"""The filter by which the kernel stops a program at the system calls that the tracer answers."""

from __future__ import annotations

import ctypes
import errno
import struct
from collections.abc import Mapping
from typing import NamedTuple

from shapediag_server.confinement.linux import NUMBERS, PROCESSOR, syscall

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _TRACE, _FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2
# These would reach files or sockets past the tracer. Programs do without them, as on an older kernel.
_ABSENT = ("io_uring_setup", "openat2")
_FIRST_UNKNOWN_NUMBER = 452
# FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file through a descriptor that is open only for reading.
_REFUSED_IOCTLS = (0x40086602, 0x401C5820)


class OnlyWith(NamedTuple):
    """Stop only if this argument has one of these bits."""

    argument: int
    bits: int


def install(traced: Mapping[str, OnlyWith | None]) -> None:
    """It holds for this process and all that it starts, and cannot be taken off."""
    absent = _op(_RETURN, _FAIL | errno.ENOSYS)
    program = [_op(_LOAD, _ARCH_AT), _op(_IF_EQUAL, PROCESSOR.audit_arch, 1, 0), absent]
    program += [_op(_LOAD, _NUMBER_AT), _op(_IF_AT_LEAST, _FIRST_UNKNOWN_NUMBER, 0, 1), absent]
    rules = {name: [absent] for name in _ABSENT}
    rules["ioctl"] = [_op(_LOAD, _ARGUMENTS_AT + 8)]
    for request in _REFUSED_IOCTLS:
        rules["ioctl"] += [_op(_IF_EQUAL, request, 0, 1), _op(_RETURN, _FAIL | errno.EPERM)]
    rules["ioctl"].append(_op(_RETURN, _ALLOW))
    for name, only in traced.items():
        rules[name] = [_op(_RETURN, _TRACE)]
        if only:
            test = [_op(_LOAD, _ARGUMENTS_AT + 8 * only.argument), _op(_IF_ANY_BIT, only.bits, 0, 1)]
            rules[name] = [*test, _op(_RETURN, _TRACE), _op(_RETURN, _ALLOW)]
    for name in rules.keys() & NUMBERS.keys():
        program += [_op(_IF_EQUAL, NUMBERS[name], 0, len(rules[name])), *rules[name]]
    program.append(_op(_RETURN, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(program))
    forbid_new_privileges()
    syscall("prctl", _PR_SET_SECCOMP, _MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)))


def forbid_new_privileges() -> None:
    syscall("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)
