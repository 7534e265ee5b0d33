"""The unedited program in eager mode. Each call is made of it once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import Template, Variant, resized, sizes_of, templates

Line = tuple[str, int]


class Reference:
    def __init__(self, run: ProgramRun) -> None:
        self._run = run
        self._asked: dict[object, tuple[pb.Variant, pb.Outcome]] = {}
        self._watched: set[Line] = set()
        self._both_ways: set[Line] = set()
        self._count = 0

    @property
    def run(self) -> ProgramRun:
        return self._run.wait()

    @cached_property
    def templates(self) -> list[Template]:
        return templates(self.run.observation)

    def call(self, variant: Variant) -> pb.ObservedCall:
        return self.run.observation.calls[variant.call]

    def make(
        self, variants: Sequence[Variant], other_weights: bool, tests: Sequence[Line]
    ) -> tuple[list[tuple[pb.Variant, pb.Outcome]], list[Line]]:
        """Each variant as the workers know it, with how it went; and the tests that never went both ways."""
        if not self._watched.issuperset(tests):
            self._watched.update(tests)
            self._asked.clear()
        keys = [(each.key, each.at_edge, other_weights) for each in variants]
        new = {
            key: self._message(each, other_weights)
            for key, each in zip(keys, variants, strict=True)
            if key not in self._asked
        }
        watched = sorted(self._watched)
        branches = [pb.Caller(file=file, line=line) for file, line in watched]
        outcomes, both_ways = self.run.make_calls(list(new.values()), branches=branches)
        self._both_ways.update(watched[position] for position in both_ways)
        for (key, message), outcome in zip(new.items(), outcomes, strict=True):
            message.expected = outcome.saved
            self._asked[key] = message, outcome
        return [self._asked[key] for key in keys], [line for line in tests if line not in self._both_ways]

    def _message(self, variant: Variant, other_weights: bool) -> pb.Variant:
        self._count += 1
        call, changed = self.call(variant), {leaf for (leaf, _), _ in variant.sizes}
        return pb.Variant(
            id=self._count,
            call=variant.call,
            resized=[each for each in resized(call, dict(variant.sizes)) if each.name in changed],
            grows=all(size > sizes_of(call)[dimension] for dimension, size in variant.sizes),
            data=variant.data,
            data_leaf=variant.data_leaf,
            at_edge=variant.at_edge,
            apart=variant.apart,
            other_weights=other_weights,
        )
