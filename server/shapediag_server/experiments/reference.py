"""The unedited program in eager mode. Each run and each call is made of it once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments.reach import by_file
from shapediag_server.experiments.runner import Runner
from shapediag_server.experiments.runs import ProgramRun
from shapediag_server.experiments.statements import Statement
from shapediag_server.experiments.templates import Template, Variant, message_of, templates

Line = tuple[str, int]


class Reference:
    def __init__(self, runner: Runner, original: ProgramRun, watching: pb.ExperimentOrder) -> None:
        self._runner, self._run = runner, runner.start_reference(original.files, watching)
        self._others: dict[bytes, ProgramRun] = {}
        self._asked: dict[object, tuple[pb.Variant, pb.Outcome]] = {}
        self._tests: set[Line] = set()
        self._statements: set[Statement] = set()
        self._both_ways: set[Line] = set()
        self._count = 0

    @property
    def run(self) -> ProgramRun:
        return self._run.wait()

    def again(self, order: pb.ExperimentOrder) -> ProgramRun:
        """Another run that goes as far. Its process is ended, and what it showed stays."""
        if (key := order.SerializeToString(deterministic=True)) not in self._others:
            self._others[key] = self._runner.start_like(self.run, self.run.files, order).wait()
            self._others[key].release()
        return self._others[key]

    @cached_property
    def templates(self) -> list[Template]:
        return templates(self.run.observation)

    def call(self, variant: Variant) -> pb.ObservedCall:
        return self.run.observation.calls[variant.call]

    def make(
        self,
        variants: Sequence[Variant],
        how: pb.Variant,
        tests: Sequence[Line],
        statements: Sequence[Statement],
    ) -> tuple[list[tuple[pb.Variant, pb.Outcome]], list[Line]]:
        """Each variant as the workers know it, with how it went; and the tests that never went both ways.

        `how` has the fields that they all share.
        """
        if not (self._tests.issuperset(tests) and self._statements.issuperset(statements)):
            self._tests.update(tests)
            self._statements.update(statements)
            self._asked.clear()
        keys = [(each.key, each.at_edge, how.other_weights, how.in_float64) for each in variants]
        new = {}
        for key, each in zip(keys, variants, strict=True):
            if key not in self._asked:
                self._count += 1
                new[key] = message_of(each, self.call(each), self._count)
                new[key].MergeFrom(how)
        watched = sorted(self._tests)
        branches = [pb.Caller(file=file, line=line) for file, line in watched]
        outcomes, both_ways = self.run.make_calls(
            list(new.values()), branches=branches, lines=by_file(self._statements)
        )
        self._both_ways.update(watched[position] for position in both_ways)
        for (key, message), outcome in zip(new.items(), outcomes, strict=True):
            message.expected = outcome.saved
            self._asked[key] = message, outcome
        return [self._asked[key] for key in keys], [line for line in tests if line not in self._both_ways]
