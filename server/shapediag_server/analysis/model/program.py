"""A run as a whole: the process that was started, and each rank or child that compiled."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from shapediag_proto.tracefile import Trace
from shapediag_server.analysis.model.compiles import Compile, compiles
from shapediag_server.analysis.model.errors.failures import Failure, failures
from shapediag_server.analysis.model.recompiles.causes import Recompiles, recompiles

_View = TypeVar("_View")


class Program:
    """Every query and every rule takes one, so none can forget a process."""

    def __init__(self, main: Trace) -> None:
        self.main = main
        self.processes = [main, *main.processes.values()]
        self._views: dict[Callable[[Program], Any], Any] = {}

    @classmethod
    def of(cls, trace: Trace) -> Program:
        """The same one for as long as the trace lives, with all that has been worked out from it."""
        return trace.view(cls)

    def view(self, build: Callable[[Program], _View]) -> _View:
        """Build something from this program once."""
        if build not in self._views:
            self._views[build] = build(self)
        view: _View = self._views[build]
        return view

    @cached_property
    def gaps(self) -> list[str]:
        return self.main.gaps

    @property
    def is_saved(self) -> bool:
        """Whether it was read from a saved program, which has no lines and does not say what was declared."""
        return self.main.header.origin == "saved"

    @property
    def complete(self) -> bool:
        return not self.gaps

    @cached_property
    def compiles(self) -> list[Compile]:
        return [each for process in self.processes for each in compiles(process)]

    @property
    def has_exports(self) -> bool:
        return any(each.row.entry == "export" for each in self.compiles)

    @property
    def exported(self) -> list[Compile]:
        return [each for each in self.compiles if each.is_exported]

    def holds(self, *facts: str) -> bool:
        """Whether any process has an event of one of these sorts."""
        return any(process.event_ids(fact) for process in self.processes for fact in facts)

    @cached_property
    def failures(self) -> list[Failure]:
        """Of each process: the error that ended it, then those that it outlived."""
        return [each for process in self.processes for each in failures(process) if not each.refused_compile]

    @cached_property
    def recompiles(self) -> list[Recompiles]:
        """By root cause. Those that follow from a specialization are not among them."""
        return [each for process in self.processes for each in recompiles(process)]
