"""Starts a script's interpreter, where the kernel would look for it or for the script outside the view."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable

from shapediag_server.confinement.tracer import Syscall

_LONGEST_FIRST_LINE, _POINTER = 256, struct.Struct("P")


def start_from_view(call: Syscall, script: bytes, is_copy: bool, locate: Callable[[bytes], bytes]) -> None:
    """Turn an execve of a script into one of its interpreter, with the arguments that the kernel would give."""
    actual = locate(script)
    if not (os.path.isfile(actual) and os.access(actual, os.R_OK | os.X_OK)):
        return
    with open(actual, "rb") as file:
        line = file.readline(_LONGEST_FIRST_LINE)
    if not line.startswith(b"#!") or not (words := line[2:].strip().split(None, 1)):
        return
    if is_copy or locate(words[0]) != os.path.realpath(words[0]):
        pointers = [call.push(word + b"\0") for word in (*words, script)] + _pointers(call, call.args[1])[1:]
        call.replace(0, locate(words[0]))
        call.replace(1, call.push(b"".join(map(_POINTER.pack, (*pointers, 0)))))


def _pointers(call: Syscall, address: int) -> list[int]:
    found: list[int] = []
    while address and (
        pointer := _POINTER.unpack(call.read(address + len(found) * _POINTER.size, _POINTER.size))[0]
    ):
        found.append(pointer)
    return found
