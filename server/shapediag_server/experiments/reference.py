"""The unedited program in eager mode. It is run once, and each call is made of it once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.templates import Template, Variant, resized, templates

Line = tuple[str, int]


class Reference:
    def __init__(self, run: ProgramRun) -> None:
        self._run = run
        self._asked: dict[object, tuple[pb.Variant, pb.Outcome]] = {}
        self._watched: set[Line] = set()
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
        branches = [pb.Caller(file=file, line=line) for file, line in tests]
        reply = self.run.ask(pb.ExperimentRequest(variants=new.values(), branches=branches))
        self._asked.update(zip(new, zip(new.values(), reply.variants, strict=True), strict=True))
        one_way = [each for each, both in zip(tests, reply.both_ways, strict=True) if not both]
        return [self._asked[key] for key in keys], one_way

    def _message(self, variant: Variant, other_weights: bool) -> pb.Variant:
        self._count += 1
        changed = {leaf for (leaf, _), _ in variant.sizes}
        return pb.Variant(
            id=self._count,
            call=variant.call,
            resized=[
                each for each in resized(self.call(variant), dict(variant.sizes)) if each.name in changed
            ],
            data=variant.data,
            data_leaf=variant.data_leaf,
            at_edge=variant.at_edge,
            apart=variant.apart,
            other_weights=other_weights,
        )
