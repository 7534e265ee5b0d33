"""The process that confines a command and traces it. It exits as the command does."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NoReturn

from shapediag_server.confinement import landlock, namespaces, processes, seccomp, writes
from shapediag_server.confinement.copies import Copies
from shapediag_server.confinement.linux import syscall
from shapediag_server.confinement.overlay_limits import OverlayLimits
from shapediag_server.confinement.plan import NAMESPACES, Plan, RefusalLog, WriteLog
from shapediag_server.confinement.redirection import Redirection
from shapediag_server.confinement.sockets import HostSockets, Sockets, hosts_file
from shapediag_server.confinement.tracer import Tracer

_PR_CAPBSET_DROP, _CAPABILITIES = 24, 64
# Root keeps those that concern files, users, low ports, locked memory and priorities.
_KEPT_CAPABILITIES = (0, 1, 2, 3, 4, 5, 6, 7, 10, 14, 23)
_BY_SIGNAL = 128


def main(plan_json: str, *command: str) -> NoReturn:
    plan = Plan(*json.loads(plan_json))
    host, refusals, tracer = HostSockets(), RefusalLog(plan.writable[0]), Tracer()
    folder, hosts = os.path.join(plan.writable[0], "view"), b"" if plan.allow_network else hosts_file()
    files: OverlayLimits | Redirection
    written = WriteLog(plan.writable[0])
    with _reporting_errors():
        if plan.protection == NAMESPACES:
            namespaces.unshare(plan)
            if first := os.fork():
                # The first process of a namespace cannot end itself by a signal, so it gives the number.
                code = os.waitstatus_to_exitcode(os.waitpid(first, 0)[1])
                _exit(_BY_SIGNAL - code if _BY_SIGNAL < code < _BY_SIGNAL + signal.NSIG else code)
            namespaces.enter_view(plan, folder, hosts)
            files, note = OverlayLimits(refusals), written.add
        else:
            copies = Copies(folder, plan.writable)
            if hosts:
                os.unlink(place := copies.to_replace(copies.find(0, b"/etc/hosts", True)))
                with open(place, "wb") as file:
                    file.write(hosts)
            files = Redirection(copies, refusals, tracer.pids)

            def note(path: bytes) -> None:
                written.add(copies.as_known(path))

        handlers = {
            **writes.noting(files.handlers, note),
            **Sockets(plan, host, files.locate, refusals).handlers,
            **processes.handlers(plan, tracer.pids, refusals),
        }
        traced = {name: files.conditions.get(name) for name in handlers}
        child = _start(tracer, lambda: _become(plan, traced, command))
    # The tracer holds a descriptor for each of the program's threads.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    code = tracer.run(child, handlers)
    _exit(_BY_SIGNAL - code if code < 0 and plan.protection == NAMESPACES else code)


def _start(tracer: Tracer, become: Callable[[], NoReturn]) -> int:
    waiting, attached = os.pipe()
    if not (child := os.fork()):
        os.close(attached)
        if not os.read(waiting, 1):
            os._exit(1)
        become()
    tracer.attach(child)
    os.write(attached, b".")
    return child


def _become(plan: Plan, traced: Mapping[str, seccomp.OnlyWith | None], command: Sequence[str]) -> NoReturn:
    os.setsid()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    for capability in set(range(_CAPABILITIES)).difference(_KEPT_CAPABILITIES):
        with contextlib.suppress(OSError):
            syscall("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    # The kernel's handler of core dumps would write them from outside.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if plan.protection != NAMESPACES:
        landlock.restrict(plan.writable)
    seccomp.install(traced)
    os.execv(command[0], list(command))


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        print(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror,
            file=sys.stderr,
            flush=True,
        )
        os._exit(1)


def _exit(code: int) -> NoReturn:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
