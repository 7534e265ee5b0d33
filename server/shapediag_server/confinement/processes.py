"""Lets the program's processes act on each other, and on no others."""

from __future__ import annotations

import errno

from shapediag_server.confinement.plan import NAMESPACES, Plan, RefusalLog
from shapediag_server.confinement.tracer import Handlers, Syscall

# Each takes the process first. This is the position of the signal, or of the new limit; if that is 0, it only asks.
_SIGNALS = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2, "prlimit64": 2}
# The position of the process.
_CHANGES = {
    **dict.fromkeys(
        ("pidfd_open", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"), 0
    ),
    **dict.fromkeys(("setpriority", "ioprio_set"), 1),
}
_BY_KEY, _BY_NAME = ("shmget", "semget", "msgget"), ("mq_open", "mq_unlink")


def handlers(plan: Plan, pids: set[int], refusals: RefusalLog) -> Handlers:
    def check_target(call: Syscall) -> None:
        # 0 is the caller or its group, and a negative number the group that this process leads.
        target = abs(call.integer(_CHANGES.get(call.name, 0)))
        only_asks = call.name in _SIGNALS and not call.args[_SIGNALS[call.name]] & 0xFFFFFFFF
        if target and target not in pids and not only_asks:
            refusals.add("process", f"acting on process {target}")
            raise OSError(errno.ESRCH, "it is not the program's")

    def check_key(call: Syscall) -> None:
        # The key 0 makes a new, private one.
        if call.name in _BY_NAME or call.integer(0):
            refusals.add("process", "shared memory or a queue that other processes may use")
            raise OSError(errno.EACCES, "it may not be the program's")

    shared = () if plan.protection == NAMESPACES else (*_BY_KEY, *_BY_NAME)
    return dict.fromkeys((*_SIGNALS, *_CHANGES), check_target) | dict.fromkeys(shared, check_key)
