"""Finds a plan, shrinks it, and believes it only when it has held in a fresh process."""

from __future__ import annotations

import contextlib
import itertools
from pathlib import Path

from shapediag_proto.tracefile import seal
from shapediag_proto.v1 import cover_pb2 as pb
from shapediag_proto.v1 import job_pb2
from shapediag_server.cover import answers
from shapediag_server.cover.exploration import Ended, Exploration, GivenUp, Shared
from shapediag_server.cover.plans import Plan, shrunk
from shapediag_server.cover.session import Obstructed, Session
from shapediag_server.cover.space import Space
from shapediag_server.experiments.experiment import Stopped, Unanswered
from shapediag_server.experiments.launcher import Launcher

PATIENCE = 30.0
_MOST_RUNS = 7
# The last runs go to plans that are expected to hold.
_SHRINKING_RUNS = 4


class Search:
    def __init__(
        self,
        task: job_pb2.CoverTask,
        launcher: Launcher,
        trace: Path,
        patience: float = PATIENCE,
        tries_all: bool = True,
    ) -> None:
        """The trace of the run that the answer is about goes to `trace`. The rest is as in `Shared`."""
        self.shared = Shared(Space(task.parameters), task.only_check, patience, tries_all)
        self.launcher, self._trace = launcher, trace
        self._given = tuple(
            tuple(each.values[name] for name in self.shared.space.names) for each in task.calls
        )
        self.runs = 0

    def run(self) -> pb.Coverage:
        best: pb.Coverage | None = None
        # The plan of the latest run, in case time runs out before a fresh process has confirmed it.
        unconfirmed: pb.Coverage | None = None
        waiting, replayed = [self._given], set[Plan]()
        while waiting:
            plan = min(waiting, key=len)
            replayed.add(plan)
            self.runs += 1
            self.shared.activity = "loading the target"
            with contextlib.closing(Session(self.launcher)) as session:
                explored = Exploration(session, self.shared)
                try:
                    held = self._replay(explored, plan)
                    waiting += self._successors(explored, held)
                    waiting = [each for each in waiting if each not in replayed]
                    if held:
                        best = self._answer(explored, None)
                    elif best is None and (self.runs == _MOST_RUNS or not waiting):
                        raise Ended("unknown", "each fresh process needed calls that the one before did not")
                    elif best is None:
                        unconfirmed = self._answer(explored, Stopped("it was stopped"), is_alive=True)
                except (Ended, Stopped, Unanswered) as reason:
                    if isinstance(reason, Obstructed) and reason.can_retry:
                        waiting = [plan]
                        continue
                    if isinstance(reason, GivenUp) and not best and self.runs < _SHRINKING_RUNS:
                        waiting = [each for each in self._other_starts() if each not in replayed]
                        if waiting:
                            continue
                    if isinstance(reason, Stopped) and not best and len(explored.calls) <= len(plan):
                        best = unconfirmed and answers.stopped(unconfirmed, reason)
                    best = best or self._answer(explored, reason)
                    best.stopped = str(reason) if isinstance(reason, Stopped) else ""
                    break
            if best is not None:
                is_late = self.runs >= _SHRINKING_RUNS
                waiting = [] if is_late else [each for each in waiting if len(each) < len(best.calls)]
        assert best is not None
        best.runs = self.runs
        return best

    def _replay(self, explored: Exploration, plan: Plan) -> bool:
        """Whether it needed no further call."""
        explored.session.load()
        explored.made_by = dict.fromkeys(explored.session.graphs, 0)
        for point in plan:
            explored.warm(point)
        try:
            explored.explore(thoroughly=True)
        except Ended as ending:
            if ending.verdict == "recompiles":
                # The verdict stands, whatever becomes of further requests.
                with contextlib.suppress(Ended, Stopped, Unanswered):
                    explored.outline()
            raise
        return len(explored.calls) == len(plan)

    def _other_starts(self) -> list[Plan]:
        space = self.shared.space
        points = [space.grid[-1], *itertools.islice(space.scattered(space.everywhere.mask), 2)]
        return (
            [] if self.shared.only_check else [(each,) for each in points if each not in self.shared.refused]
        )

    def _successors(self, explored: Exploration, held: bool) -> list[Plan]:
        if self.shared.only_check:
            return []
        shorter = [shrunk(explored)] if self.runs < _SHRINKING_RUNS else []
        return shorter if held else [*shorter, tuple(explored.calls)]

    def _answer(self, explored: Exploration, reason: Exception | None, is_alive: bool = False) -> pb.Coverage:
        session, outcome = explored.session, "timeout" if isinstance(reason, Stopped) else "crashed"
        if is_alive or reason is None or isinstance(reason, Ended):
            with contextlib.suppress(Stopped, Unanswered):
                session.finish()
        # Written in place, since the job's claim is on this very file.
        self._trace.write_bytes(session.trace_path.read_bytes() if session.trace_path.exists() else b"")
        seal(self._trace, outcome, str(reason or "it was stopped"))
        return answers.coverage(explored, reason, self._trace)
