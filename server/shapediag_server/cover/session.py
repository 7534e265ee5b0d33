"""One fresh process that has loaded the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.analysis import Program
from shapediag_server.confinement.plan import Refusal
from shapediag_server.cover.graphs import Graph, graphs
from shapediag_server.cover.limits import Limits
from shapediag_server.cover.samples import Sample
from shapediag_server.cover.space import Point
from shapediag_server.experiments import confining
from shapediag_server.experiments.experiment import Unanswered
from shapediag_server.experiments.launcher import Launcher

Order = experiment_pb2.ExperimentOrder
_OBSTACLES = {
    "out_of_memory": "memory ran out",
    "ended_cuda": "a device-side assert or a bad address left CUDA unusable, so leave such requests out of the range",
}


@dataclass
class Obstructed(Unanswered):
    """Something other than the program kept it from loading, or from serving a request."""

    reason: str
    point: Point | None = None
    # Another process may get further.
    can_retry: bool = False


class Session:
    """Its methods raise `Unanswered` once the process is of no more use."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._experiment = launcher, launcher.start(Order(purpose=Order.COVER))
        self.trace_path = self._experiment.trace_path
        self.greeting, self.limits = pb.ProbeReply(), Limits()
        self.program: Program | None = None
        self.graphs: dict[str, Graph] = {}

    def close(self) -> None:
        self._experiment.close()

    def load(self) -> None:
        try:
            self._experiment.wait()
        except Unanswered:
            if self._experiment.error:
                raise Error(self._experiment.error) from None
            self._experiment.end_trace("crashed", "it did not load")
            failures = Program.of(Trace.open(self.trace_path)).failures
            if not any(failure.fatal and failure.in_compile for failure in failures):
                self._heed_refusals(None, self._launcher.confinement.downloads_behind(failures))
            raise
        self.greeting = self._ask(pb.ProbeOrder(mode="load"))
        self.limits = Limits(self.greeting.recompile_limit)
        self._read_trace()

    def make(self, mode: str, points: Sequence[Point]) -> list[Sample]:
        """The first so many of these requests. The modes are those of ProbeOrder."""
        order = pb.ProbeOrder(mode=mode, points=[pb.ProbePoint(values=each) for each in points])
        for graph in self.graphs.values() if mode == "watch" else ():
            names = order.sources[graph.site].names
            names.extend(sorted(graph.holders.difference(names)))
        reply = self._ask(order)
        answered = list(zip(points, reply.samples, strict=False))
        for point, sample in answered:
            if sample.outcome in _OBSTACLES:
                raise Obstructed(_OBSTACLES[sample.outcome], point)
            if sample.outcome == "confined":
                self._heed_refusals(point)
                raise Obstructed("confinement refused it a connection", point)
        samples = [Sample(*each) for each in answered]
        if mode == "warm":
            self.limits = Limits(self.limits.default, list(reply.limits))
            self._read_trace()
        return samples

    def finish(self) -> None:
        """End the trace."""
        self.make("finish", ())

    @property
    def compiles_in_children(self) -> bool:
        return self._experiment.children_compiled

    @property
    def refusals(self) -> list[Refusal]:
        return self._experiment.refusals

    def given_up(self) -> str:
        """A function that torch skips for good, though it has graphs or nothing else does.

        One call is enough for that, if Dynamo meets no operator in it.
        """
        sites = {each.site for each in self.graphs.values()}
        skipped = (
            each for each in (self.program.compiles if self.program else ()) if each.end.outcome == "skipped"
        )
        return next((each.function for each in skipped if not sites or each.code[0] in sites), "")

    def _ask(self, order: pb.ProbeOrder) -> pb.ProbeReply:
        return self._experiment.ask(experiment_pb2.ExperimentRequest(cover=order)).cover

    def _heed_refusals(self, point: Point | None, more: Sequence[Refusal] = ()) -> None:
        """An error that follows a refusal is not the program's own."""
        if refused := [*self.refusals, *more]:
            can_retry = self._launcher.try_other_confinement(self._experiment)
            raise Obstructed(confining.describe(refused), point, can_retry)

    def _read_trace(self) -> None:
        trace = Trace.open(self.trace_path)
        trace.record.end.outcome = "ok"
        self.program = Program.of(trace)
        # What was worked out for the earlier graphs still holds.
        self.graphs = graphs(self.program) | self.graphs
