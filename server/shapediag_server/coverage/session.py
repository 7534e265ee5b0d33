"""One fresh process that has loaded the target."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.analysis import Program
from shapediag_server.coverage.graphs import Graph, graphs
from shapediag_server.coverage.samples import Sample
from shapediag_server.coverage.space import Point
from shapediag_server.experiments.exchange import Exchange, Unanswered
from shapediag_server.jobs.process import WorkerProcess
from shapediag_server.worker import launch


class Session(Exchange):
    """Its methods raise `Unanswered` once the process is gone."""

    def __init__(self, worker: WorkerProcess, most_bytes: int, check: Callable[[], None]) -> None:
        super().__init__(worker, 0, most_bytes, check)
        self.greeting = pb.ProbeReply()
        self.program: Program | None = None
        self.graphs: dict[str, Graph] = {}

    def load(self) -> None:
        self.greeting = self._reply()
        self._read_trace()

    def make(self, mode: str, points: Sequence[Point]) -> list[Sample]:
        """The first so many of these requests. The modes are those of ProbeOrder."""
        order = pb.ProbeOrder(mode=mode, points=[pb.ProbePoint(values=each) for each in points])
        for graph in self.graphs.values() if mode == "watch" else ():
            names = order.sources[graph.site].names
            names.extend(sorted(graph.holders.difference(names)))
        launch.publish(self.scratch / launch.REQUEST, order.SerializeToString())
        samples = [Sample(*each) for each in zip(points, self._reply().samples, strict=False)]
        if mode == "warm":
            self._read_trace()
        return samples

    def finish(self) -> None:
        """End the trace."""
        self.make("finish", ())

    @property
    def compiles_in_children(self) -> bool:
        return self._children_compiled()

    def given_up(self) -> str:
        """A function that torch skips for good, though it has graphs or nothing else does.

        One call is enough for that, if Dynamo meets no operator in it.
        """
        sites = {each.site for each in self.graphs.values()}
        skipped = (
            each for each in (self.program.compiles if self.program else ()) if each.end.outcome == "skipped"
        )
        return next((each.function for each in skipped if not sites or each.code[0] in sites), "")

    def _reply(self) -> pb.ProbeReply:
        try:
            return pb.ProbeReply.FromString(self._take(launch.REPLY, time.monotonic()))
        except Unanswered:
            self._give_up()
            if self.refusal:
                raise Error(self.refusal) from None
            raise

    def _read_trace(self) -> None:
        trace = Trace.open(self.trace_path)
        trace.record.end.outcome = "ok"
        self.program = Program.of(trace)
        # What was worked out for the earlier graphs still holds.
        self.graphs = graphs(self.program) | self.graphs
