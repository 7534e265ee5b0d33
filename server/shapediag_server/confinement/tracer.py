"""Follows a program and all that it starts with ptrace, and hands each stopped system call to a handler."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import signal
import struct
from collections.abc import Callable, Mapping

from shapediag_server.confinement.linux import NUMBERS, PROCESSOR, syscall

_CONTINUE, _TO_SYSCALL_EXIT, _EVENT_MESSAGE, _SEIZE, _LISTEN = 7, 24, 0x4201, 0x4206, 0x4208
_GET_REGISTERS, _SET_REGISTERS, _GENERAL_REGISTERS, _ARM_SYSCALL_NUMBER = 0x4204, 0x4205, 1, 0x404
_FORKS, _EXEC, _SECCOMP, _GROUP_STOP = (1, 2, 3), 4, 7, 128
_MARK_SYSCALL_STOPS, _KILL_ON_EXIT = 1, 1 << 20
_OPTIONS = _MARK_SYSCALL_STOPS | _KILL_ON_EXIT | sum(1 << event for event in (*_FORKS, _EXEC, _SECCOMP))
_SYSCALL_STOP, _ALL_THREADS = signal.SIGTRAP | 0x80, 0x40000000
_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
# A function may keep its variables this far below the stack pointer.
_RED_ZONE = 128
_PATH_MAX = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}

_registers = (ctypes.c_int64 * PROCESSOR.registers)()
_registers_vector = (ctypes.c_size_t * 2)(ctypes.addressof(_registers), ctypes.sizeof(_registers))


class Syscall:
    """One system call, stopped before it is made. A handler that raises OSError makes it fail so."""

    def __init__(self, pid: int, memory: int) -> None:
        self.pid, self._memory = pid, memory
        syscall("ptrace", _GET_REGISTERS, pid, _GENERAL_REGISTERS, _registers_vector)
        self.name = _NAMES.get(_registers[PROCESSOR.number], "")
        self.args: list[int] = [_registers[at] for at in PROCESSOR.arguments]
        self._free: int = _registers[PROCESSOR.stack] - _RED_ZONE
        self._replaced: dict[int, int] = {}
        # Set to give this result without making the call.
        self.result: int | None = None
        # Set to be given the result, and to return the one that the program gets.
        self.after: Callable[[int], int] | None = None

    def integer(self, position: int) -> int:
        """An argument of C's type int, whose upper half may hold anything."""
        return ctypes.c_int(self.args[position]).value

    def read(self, address: int, size: int) -> bytes:
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            raise OSError(errno.EFAULT, "bad address") from None

    def text(self, position: int) -> bytes:
        start = self.read(self.args[position], 256)
        return (start if b"\0" in start else self.read(self.args[position], _PATH_MAX)).partition(b"\0")[0]

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self._memory, data, address)

    def push(self, data: bytes) -> int:
        """Put it in the unused part of the thread's stack, and return its address."""
        self._free = (self._free - len(data)) & ~15
        self.write(self._free, data)
        return self._free

    def replace(self, position: int, value: int | bytes) -> None:
        self._replaced[position] = value if isinstance(value, int) else self.push(value + b"\0")

    def resume(self) -> bool:
        """Return whether it will stop again once it has been made."""
        if self.result is not None:
            if PROCESSOR.column:
                number = ctypes.c_int(-1)
                vector = struct.pack("PN", ctypes.addressof(number), ctypes.sizeof(number))
                syscall("ptrace", _SET_REGISTERS, self.pid, _ARM_SYSCALL_NUMBER, vector)
            else:
                _registers[PROCESSOR.number] = -1
            _registers[PROCESSOR.result] = self.result
        else:
            for position, value in self._replaced.items():
                _registers[PROCESSOR.arguments[position]] = value
        if self.result is not None or self._replaced:
            syscall("ptrace", _SET_REGISTERS, self.pid, _GENERAL_REGISTERS, _registers_vector)
        stops = self.result is None and bool(self._replaced or self.after)
        syscall("ptrace", _TO_SYSCALL_EXIT if stops else _CONTINUE, self.pid, 0, 0)
        return stops

    def finish(self) -> None:
        """Put the arguments back, since compiled code counts on the kernel to leave those registers alone."""
        syscall("ptrace", _GET_REGISTERS, self.pid, _GENERAL_REGISTERS, _registers_vector)
        result = _registers[PROCESSOR.result]
        try:
            result = self.after(result) if self.after else result
        except OSError as error:
            result = -(error.errno or errno.EIO)
        for position in self._replaced:
            _registers[PROCESSOR.arguments[position]] = self.args[position]
        _registers[PROCESSOR.result] = result
        syscall("ptrace", _SET_REGISTERS, self.pid, _GENERAL_REGISTERS, _registers_vector)


Handlers = Mapping[str, Callable[[Syscall], None]]


class Tracer:
    def __init__(self) -> None:
        # Every thread and process that the program has had.
        self.pids: set[int] = set()
        self._memories: dict[int, int] = {}
        self._unfinished: dict[int, Syscall] = {}

    def attach(self, pid: int) -> None:
        syscall("ptrace", _SEIZE, pid, 0, _OPTIONS)
        self.pids.add(pid)

    def run(self, main: int, handlers: Handlers) -> int:
        """Return the exit code of `main`. Whatever else still runs is killed when this process exits."""
        while True:
            pid, status = os.waitpid(-1, _ALL_THREADS)
            if os.WIFSTOPPED(status):
                # A thread may be killed while it is stopped.
                with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                    self._stopped(pid, os.WSTOPSIG(status), status >> 16, handlers)
            elif pid == main:
                return os.waitstatus_to_exitcode(status)
            else:
                self._forget(pid)

    def _stopped(self, pid: int, number: int, event: int, handlers: Handlers) -> None:
        if event == _SECCOMP:
            call = Syscall(pid, self._memory(pid))
            try:
                if handler := handlers.get(call.name):
                    handler(call)
            except OSError as error:
                call.result = -(error.errno or errno.EIO)
            except (ValueError, struct.error):
                call.result = -errno.EINVAL
            if call.resume():
                self._unfinished[pid] = call
            return
        self.pids.add(pid)
        if number == _SYSCALL_STOP and pid in self._unfinished:
            self._unfinished.pop(pid).finish()
        elif event in (*_FORKS, _EXEC):
            other = ctypes.c_ulong()
            syscall("ptrace", _EVENT_MESSAGE, pid, 0, ctypes.byref(other))
            self.pids.add(other.value)
            if event == _EXEC:
                self._forget(pid)
                self._forget(other.value)
        is_paused = event == _GROUP_STOP and number in _STOPPING
        delivered = 0 if event or number == _SYSCALL_STOP else number
        syscall("ptrace", _LISTEN if is_paused else _CONTINUE, pid, 0, delivered)

    def _memory(self, pid: int) -> int:
        if pid not in self._memories:
            try:
                self._memories[pid] = os.open(f"/proc/{pid}/mem", os.O_RDWR)
            except PermissionError:
                # It has made itself undumpable. Reads then fail, and so do its calls.
                return -1
        return self._memories[pid]

    def _forget(self, pid: int) -> None:
        self._unfinished.pop(pid, None)
        if pid in self._memories:
            os.close(self._memories.pop(pid))
