"""Questions on data that torch answered without knowing: by a default that the code asked for, or from the example."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.places import Place
from shapediag_server.analysis.model.shape_envs import ShapeEnv, within
from shapediag_server.symbolic.operators import negated
from shapediag_server.symbolic.proofs import decide


@dataclass(frozen=True)
class AssumedBranch:
    """What a graph takes for granted."""

    env: ShapeEnv
    # A Guess or an Assumption event.
    id: int
    condition: Expr

    @property
    def event(self) -> pb.Event:
        return self.env.trace.event(self.id)

    @property
    def place(self) -> Place | None:
        return places.event_place(self.env.trace, self.event)

    @property
    def unknown(self) -> list[str]:
        return sorted(name for name in self.condition.symbols if not self.env.symbol(name).backed)

    @property
    def is_checked(self) -> bool:
        """Whether it follows from what the graph asserts, before or after."""
        env, symbols = self.env, sorted(self.condition.symbols)
        live = (
            each for each in env.guards_on(symbols) if env.trace.event(each).guard.status == pb.Guard.LIVE
        )
        known = [
            *map(env.condition, live),
            *(end for name in symbols for end in within(name, *env.bounds(name))),
        ]
        return self.condition in known or decide(self.condition, known) is True


def guesses(compiled: Compile) -> list[AssumedBranch]:
    env = compiled.env
    return [
        AssumedBranch(env, event_id, _holding(env, event.guess.expression, env.trace.expr(event.guess.value)))
        for event_id, event in env.events("guess")
    ]


def shortcuts(compiled: Compile) -> list[AssumedBranch]:
    """Those of the traced code itself. torch's own, and a fake kernel's, choose between ways that agree."""
    env, trace = compiled.env, compiled.trace
    return [
        AssumedBranch(
            env, event_id, _holding(env, event.assumption.expression, Expr(str(event.assumption.value)))
        )
        for event_id, event in env.events("assumption")
        if event.assumption.requested
        and event.phase in ("dynamo", "export", "make_fx")
        and trace.file(trace.frame(event.stack).file).owner in places.OUTSIDE_TORCH
        and not (event.torch_operator or origins.in_fake_kernel(trace, event))
    ]


def _holding(env: ShapeEnv, question: int, answer: Expr) -> Expr:
    asked = env.original(env.trace.expr(question))
    return (
        asked
        if answer.op == "True"
        else negated(asked)
        if answer.op == "False"
        else Expr("Eq", (asked, answer))
    )
