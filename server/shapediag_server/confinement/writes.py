"""Notes which files a program writes, so that their contents can be compared."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator

from shapediag_server.confinement import paths
from shapediag_server.confinement.tracer import Handlers, Syscall


def noting(handlers: Handlers, note: Callable[[bytes], None]) -> Handlers:
    """The same handlers. Those of calls that can change a file first give its path to `note`."""

    def noted(handler: Callable[[Syscall], None], call: Syscall) -> None:
        # What is wrong with the arguments is for the kernel or the handler to say.
        with contextlib.suppress(OSError):
            for where in _changed_by(call):
                note(paths.absolute(call.pid, call.text(where.position), where.folder(call)))
        handler(call)

    changing = {*paths.OPENS, *paths.REMOVES, *paths.RENAMES, *paths.LINKS, "truncate"}
    return {
        name: functools.partial(noted, handler) if name in changing else handler
        for name, handler in handlers.items()
    }


def _changed_by(call: Syscall) -> Iterator[paths.PathArgument]:
    if call.name in paths.OPENS:
        if paths.open_flags(call) & paths.OPEN_TO_WRITE:
            yield paths.OPENS[call.name]
    elif call.name in paths.RENAMES:
        yield from paths.RENAMES[call.name]
    elif call.name in paths.LINKS:
        yield paths.LINKS[call.name][1]
    else:
        yield paths.REMOVES.get(call.name) or paths.CHANGES[call.name]
