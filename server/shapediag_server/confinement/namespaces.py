"""A root folder of overlays, with its own loopback and process ids."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import socket
import stat
import struct
from collections.abc import Iterator

from shapediag_server.confinement.linux import AT_FDCWD, syscall
from shapediag_server.confinement.plan import Plan

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_PIDS, _NEW_NETWORK = 0x20000, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_NO_SUID_DEVICES_OR_EXEC, _BIND, _RECURSIVE, _UNBINDABLE, _PRIVATE = (
    0b1110,
    1 << 12,
    1 << 14,
    1 << 17,
    1 << 18,
)
_AT_RECURSIVE, _READ_ONLY = 0x8000, struct.pack("QQQQ", 1, 0, 0, 0)
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_KERNELS_OWN = ("/dev", "/proc", "/sys")
# Looking into these would mount them, or is of no use.
_NOT_ENTERED = ("autofs", "nsfs", "squashfs")


def unshare(plan: Plan) -> None:
    """The next child of this process is the first in the new namespace of process ids."""
    flags = _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | (0 if plan.allow_network else _NEW_NETWORK)
    user, group = os.geteuid(), os.getegid()
    try:
        syscall("unshare", flags)
    except PermissionError:
        syscall("unshare", flags | _NEW_USER)
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    if not plan.allow_network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def enter_view(plan: Plan, folder: str, hosts: bytes) -> None:
    """Change this process's root to a view whose writes go to `folder`."""
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    view, working_directory = _View(plan, folder), os.getcwd()
    view.cover("/")
    root = view.root
    if os.path.isdir("/dev/shm") and not os.path.islink("/dev/shm"):
        view.overlay("/dev/shm", view.in_memory)
    _mount("proc", f"{root}/proc", "proc", _NO_SUID_DEVICES_OR_EXEC)
    for name in ("sys", "sysrq-trigger"):
        with contextlib.suppress(FileNotFoundError):
            _bind_read_only(f"{root}/proc/{name}", f"{root}/proc/{name}")
    for path in plan.writable:
        _mount(path, root + path, flags=_BIND)
    if hosts:
        with open(f"{folder}/hosts", "wb") as file:
            file.write(hosts)
        _mount(file.name, root + os.path.realpath("/etc/hosts"), flags=_BIND)
    os.chroot(root)
    os.chdir(working_directory)


class _View:
    def __init__(self, plan: Plan, folder: str) -> None:
        self._mounts = dict(_mounts())
        self._expected = [os.path.realpath(path) for path in plan.expected]
        self._on_disk, self.in_memory = folder, f"{folder}/memory"
        self.root, self._count = f"{folder}/root", 0
        for path in (self.in_memory, self.root):
            os.makedirs(path)
            _mount("tmpfs", path, "tmpfs")
        # Or else binding a folder above it would take the view along into itself.
        _mount("none", self.root, flags=_UNBINDABLE)
        with open("/proc/self/uid_map") as file:
            self._is_privileged = file.read().split() == ["0", "0", "4294967295"]

    def cover(self, path: str, is_bound: bool = False) -> None:
        """Show it through an overlay, or else read-only. It `is_bound` if it shows read-only already."""
        inside = [
            mount for mount in self._mounts if mount.startswith(path.rstrip("/") + "/") and mount != path
        ]
        is_ordinary = path not in _KERNELS_OWN and self._mounts.get(path) not in _NOT_ENTERED
        is_ordinary = is_ordinary and os.path.isdir(path)
        # Some file systems, such as a container's own overlay, cannot hold the upper layer of another.
        if is_ordinary and (self.overlay(path, self._on_disk) or self.overlay(path, self.in_memory)):
            for mount in inside:
                if not any(mount.startswith(f"{other}/") for other in inside):
                    with contextlib.suppress(PermissionError, FileNotFoundError):
                        self.cover(mount)
            return
        if not is_bound:
            _bind_read_only(path, self.root + path)
        # Without privileges, a folder with a mount below it cannot be a layer. Its other subfolders can.
        if is_ordinary and inside:
            with contextlib.suppress(PermissionError):
                for entry in list(os.scandir(path)):
                    if entry.is_dir(follow_symlinks=False):
                        self.cover(entry.path, is_bound=True)

    def overlay(self, path: str, layers: str) -> bool:
        self._count += 1
        upper, work = f"{layers}/upper-{self._count}", f"{layers}/work-{self._count}"
        try:
            os.mkdir(work)
            self._make_upper(path, upper)
            # By descriptor, since a comma or a colon in a path would end the option.
            opened = [os.open(layer, os.O_PATH) for layer in (path, upper, work)]
            options = "lowerdir=/proc/self/fd/{},upperdir=/proc/self/fd/{},workdir=/proc/self/fd/{}".format(
                *opened
            )
            options += ",volatile," + ("redirect_dir=on" if self._is_privileged else "userxattr")
            try:
                _mount("overlay", self.root + path, "overlay", options=options)
            finally:
                for descriptor in opened:
                    os.close(descriptor)
        except OSError:
            return False
        return True

    def _make_upper(self, path: str, upper: str) -> None:
        """Without privileges overlayfs cannot copy another user's folder, so the likely ones are made ahead."""
        folders, start = {""}, len(path.rstrip("/"))
        for expected in () if self._is_privileged else self._expected:
            if expected.startswith(path[:start] + "/") and os.path.isdir(expected):
                folders.update(
                    f"{expected}/"[start:end] for end, sign in enumerate(f"{expected}/") if sign == "/"
                )
        for folder in sorted(folders):
            os.mkdir(upper + folder)
            os.chmod(upper + folder, os.stat(path + folder).st_mode | stat.S_IRWXU)


def _mounts() -> Iterator[tuple[str, str]]:
    """Each mount point, with the type of its file system."""
    with open("/proc/self/mountinfo", "rb") as file:
        for line in file:
            point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split()[4])
            yield os.fsdecode(point), line.partition(b" - ")[2].split()[0].decode()


def _bind_read_only(source: str, target: str) -> None:
    _mount(source, target, flags=_BIND | _RECURSIVE)
    syscall("mount_setattr", AT_FDCWD, os.fsencode(target), _AT_RECURSIVE, _READ_ONLY, len(_READ_ONLY))


def _mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    syscall("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())
