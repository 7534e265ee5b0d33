"""Lets the program's processes reach each other's sockets, and no others."""

from __future__ import annotations

import contextlib
import errno
import ipaddress
import os
import socket
import stat
import struct
from collections.abc import Callable, Iterator

from shapediag_server.confinement import paths
from shapediag_server.confinement.plan import NAMESPACES, Plan, RefusalLog
from shapediag_server.confinement.tracer import Handlers, Syscall

_DNS_PORT, _DNS_HEADER = 53, 12
_LISTENING = "0A"
_MESSAGE = struct.Struct("PIP")
_MESSAGES_STRIDE, _LONGEST_ADDRESS = 64, 128
# libc and CUDA ask these in passing, and do as well without an answer.
_OPTIONAL_SERVICES = (b"/nscd/", b"/run/systemd/", b"/sss/pipes/", b"/dev/log", b"/nvidia-persistenced/")

Locate = Callable[[int, bytes, bool], bytes]


class HostSockets:
    """The machine's tables of sockets. They stay the machine's when this process gets a network of its own."""

    def __init__(self) -> None:
        self._tables = {}
        for name in ("tcp", "tcp6", "udp", "udp6"):
            with contextlib.suppress(FileNotFoundError):
                self._tables[name] = open(f"/proc/net/{name}")  # noqa: SIM115

    def at_port(self, protocol: str, port: int) -> Iterator[int]:
        """The inode of each one that would answer there."""
        for name, table in self._tables.items():
            if name.startswith(protocol):
                table.seek(0)
                for row in (line.split() for line in table.read().splitlines()[1:]):
                    if row[1].endswith(f":{port:04X}") and (protocol == "udp" or row[3] == _LISTENING):
                        yield int(row[9])


def hosts_file() -> bytes:
    """/etc/hosts with this machine's name on the loopback, which is how ranks often find each other."""
    try:
        with open("/etc/hosts", "rb") as file:
            return b"127.0.0.1 localhost %b\n%b" % (os.fsencode(socket.gethostname()), file.read())
    except OSError:
        return b""


class Sockets:
    def __init__(self, plan: Plan, host: HostSockets, locate: Locate, refusals: RefusalLog) -> None:
        self._allow_network, self._host, self._locate, self._refusals = (
            plan.allow_network,
            host,
            locate,
            refusals,
        )
        self._has_own_network = plan.protection == NAMESPACES and not plan.allow_network
        self._bound: set[int] = set()
        # The port that the program asked for, and the one that it got.
        self._ports: dict[int, int] = {}
        # Each with the name that the program bound, which differs for a socket file.
        self._abstract_names: dict[bytes, bytes] = {}
        self._socket_files: dict[tuple[int, int], bytes] = {}
        self._resolvers: set[int] = set()
        self.handlers: Handlers = {
            "bind": self._bind,
            "getsockname": self._getsockname,
            "connect": self._connect,
            "sendto": self._sendto,
            "sendmsg": self._sendmsg,
            "sendmmsg": self._sendmsg,
        }

    def _bind(self, call: Syscall) -> None:
        family, address = _address(call, call.args[1], call.integer(2))
        if family == socket.AF_UNIX:
            name = given = address[2:]
            if name[:1] not in (b"", b"\0"):
                given = name.partition(b"\0")[0] + b"\0"
                name = self._make_socket_file(call.pid, given[:-1])
                _replace(call, 1, address[:2] + name)
            self._abstract_names[name] = given
        elif family in (socket.AF_INET, socket.AF_INET6):
            self._bound.add(_inode(call))
            if port := _port(address):
                if port not in self._ports:
                    # On the machine's own network a real run, or another experiment, may want the same port.
                    stays = self._has_own_network or port in self._ports.values()
                    stays = stays or not self._bound.isdisjoint(self._host.at_port(_protocol(call), port))
                    self._ports[port] = port if stays else _free_port()
                _replace(call, 1, _with_port(address, self._ports[port]))
                # A rank may have knocked before its server was up.
                self._refusals.withdraw(f":{port}")

    def _make_socket_file(self, pid: int, path: bytes) -> bytes:
        """Return the abstract name that stands for it. Its place in the view may be too long for an address."""
        try:
            os.mknod(actual := self._locate(pid, path, True), stat.S_IFSOCK | 0o755)
        except FileExistsError:
            raise OSError(errno.EADDRINUSE, "it exists") from None
        name = self._socket_files[_identity(actual)] = b"\0shapediag-" + os.urandom(8).hex().encode()
        return name

    def _getsockname(self, call: Syscall) -> None:
        (room,) = struct.unpack("I", call.read(call.args[2], 4))

        def show_given(result: int) -> int:
            (size,) = struct.unpack("I", call.read(call.args[2], 4))
            address = b"" if result else call.read(call.args[1], min(size, room))
            if path := self._abstract_names.get(address[2:]):
                call.write(call.args[1], (address[:2] + path)[:room])
                call.write(call.args[2], struct.pack("I", 2 + len(path)))
            elif len(address) >= 4 and struct.unpack_from("H", address)[0] in (
                socket.AF_INET,
                socket.AF_INET6,
            ):
                # torch.distributed's store checks that it got the port that it asked for.
                asked = next(
                    (port for port, got in self._ports.items() if got == _port(address)), _port(address)
                )
                call.write(call.args[1], _with_port(address, asked))
            return result

        call.after = show_given

    def _connect(self, call: Syscall) -> None:
        self._send(call, 1)

    def _sendto(self, call: Syscall) -> None:
        self._refuse_lookup(call, call.args[1])
        if call.args[4]:
            self._send(call, 4)

    def _send(self, call: Syscall, position: int) -> None:
        family, address = _address(call, call.args[position], call.integer(position + 1))
        if (allowed := self._destination(call, family, address)) != address:
            _replace(call, position, allowed)

    def _sendmsg(self, call: Syscall) -> None:
        for index in range(call.integer(2) if call.name == "sendmmsg" else 1):
            header = call.read(call.args[1] + index * _MESSAGES_STRIDE, _MESSAGES_STRIDE)
            name, size, vectors = _MESSAGE.unpack_from(header)
            if self._resolvers:
                self._refuse_lookup(call, struct.unpack("P", call.read(vectors, 8))[0])
            if name and size:
                family, address = _address(call, name, size)
                if (allowed := self._destination(call, family, address)) != address:
                    if call.name == "sendmmsg":
                        raise OSError(errno.ECONNREFUSED, "its address cannot be changed")
                    moved = _MESSAGE.pack(call.push(allowed), len(allowed), vectors)
                    call.replace(1, moved + header[len(moved) :])

    def _destination(self, call: Syscall, family: int, address: bytes) -> bytes:
        """The address to use in its place. Raises OSError if it is refused."""
        if family == socket.AF_UNIX:
            return address[:2] + self._local_name(call.pid, address[2:])
        if family in (socket.AF_INET, socket.AF_INET6):
            return self._internet_address(call, family, address)
        if family not in (socket.AF_UNSPEC, socket.AF_NETLINK):
            raise OSError(errno.EAFNOSUPPORT, "it is neither a local nor an internet socket")
        return address

    def _local_name(self, pid: int, name: bytes) -> bytes:
        if name[:1] == b"\0":
            found = name if name in self._abstract_names else None
        else:
            name = name.partition(b"\0")[0]
            found = self._socket_files.get(_identity(self._locate(pid, name, False)))
        if found is None:
            if not any(service in name for service in _OPTIONAL_SERVICES):
                self._refusals.add(
                    "socket", f"a connection to the socket {os.fsdecode(name.strip(bytes(1)))}"
                )
            raise OSError(errno.ECONNREFUSED, "it is not the program's")
        return found

    def _internet_address(self, call: Syscall, family: int, address: bytes) -> bytes:
        host = ipaddress.ip_address(address[4:8] if family == socket.AF_INET else address[8:24])
        host, port = getattr(host, "ipv4_mapped", None) or host, _port(address)
        is_local = host.is_loopback or host.is_unspecified or _is_this_machine(str(host))
        if is_local and port in self._ports:
            address = _with_port(address, self._ports[port])
        if self._allow_network:
            return address
        protocol = _protocol(call)
        # It gets a port of its own by this call, and may be answered there.
        self._bound.add(_inode(call))
        if port == _DNS_PORT and protocol == "udp" and call.name == "connect":
            # The query comes next, and names the host.
            self._resolvers.add(_inode(call))
            call.result = 0
            return address
        if self._has_own_network and is_local and port in self._ports:
            return address
        answering = set(self._host.at_port(protocol, _port(address))) if is_local else set()
        if not is_local or answering - self._bound:
            shown = f"[{host}]" if host.version == 6 else host
            self._refusals.add("network", f"a connection to {shown}:{port}")
        if not is_local:
            raise OSError(errno.ENETUNREACH, "it is on the network")
        # With nobody there, a datagram is lost in silence, as in a plain run.
        is_own = answering <= self._bound and (answering or protocol == "udp")
        if not self._has_own_network and not is_own:
            raise OSError(errno.ECONNREFUSED, "it is not the program's")
        return address

    def _refuse_lookup(self, call: Syscall, query: int) -> None:
        if not self._resolvers or _inode(call) not in self._resolvers:
            return
        rest, labels = call.read(query + _DNS_HEADER, 256), []
        while rest[:1] not in (b"", b"\0"):
            labels.append(rest[1 : 1 + rest[0]].decode(errors="replace"))
            rest = rest[1 + rest[0] :]
        # torch.distributed asks for the names of its own addresses, only to log them.
        if labels[-1:] != ["arpa"]:
            self._refusals.add("network", f"looking up {'.'.join(labels)}")
        raise OSError(errno.ENETUNREACH, "it is on the network")


def _address(call: Syscall, pointer: int, size: int) -> tuple[int, bytes]:
    address = call.read(pointer, min(max(size, 0), _LONGEST_ADDRESS))
    family = struct.unpack_from("H", address.ljust(2, b"\0"))[0]
    if len(address) < {socket.AF_INET: 16, socket.AF_INET6: 24}.get(family, 2):
        raise OSError(errno.EINVAL, "the address is too short")
    return family, address


def _replace(call: Syscall, position: int, address: bytes) -> None:
    call.replace(position, address)
    call.replace(position + 1, len(address))


def _port(address: bytes) -> int:
    return int.from_bytes(address[2:4], "big")


def _with_port(address: bytes, port: int) -> bytes:
    return address[:2] + port.to_bytes(2, "big") + address[4:]


def _free_port() -> int:
    with socket.socket() as unused:
        unused.bind(("", 0))
        return int(unused.getsockname()[1])


def _is_this_machine(host: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as unused:
            unused.bind((host, 0))
    except OSError:
        return False
    return not ipaddress.ip_address(host).is_multicast and not host.endswith(".255")


def _identity(path: bytes) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _inode(call: Syscall) -> int:
    name = paths.opened_path(call.pid, call.integer(0))
    return int(name[8:-1]) if name.startswith(b"socket:[") else 0


def _protocol(call: Syscall) -> str:
    name = os.getxattr(f"/proc/{call.pid}/fd/{call.integer(0)}", "system.sockprotoname")
    return "udp" if name.startswith(b"UDP") else "tcp"
