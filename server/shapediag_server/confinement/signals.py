"""Lets the program's processes signal each other, and no others."""

from __future__ import annotations

import errno

from shapediag_server.confinement.plan import RefusalLog
from shapediag_server.confinement.tracer import Handlers, Syscall

# Each takes the process first. This is the position of the signal, where there is one.
_CALLS = {
    "kill": 1,
    "tkill": 1,
    "tgkill": 2,
    "rt_sigqueueinfo": 1,
    "rt_tgsigqueueinfo": 2,
    "pidfd_open": None,
}


def handlers(pids: set[int], refusals: RefusalLog) -> Handlers:
    def check(call: Syscall) -> None:
        # 0 is the caller's own group, and a negative number the group that this process leads.
        target, position = call.integer(0), _CALLS[call.name]
        only_asks = position is not None and not call.integer(position)
        if target and abs(target) not in pids and not only_asks:
            refusals.add("process", f"a signal to process {abs(target)}")
            raise OSError(errno.ESRCH, "it is not the program's")

    return dict.fromkeys(_CALLS, check)
