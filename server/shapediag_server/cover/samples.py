"""Requests that were made, and what it shows when one is made twice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.cover.space import Point


class Step(NamedTuple):
    """As ProbeStep."""

    kind: str
    site: str
    text: str
    values: dict[str, int]
    floats: tuple[tuple[str, float], ...]
    accepting: frozenset[str]
    specializing: dict[str, str]

    @property
    def numbers(self) -> object:
        return self.text, frozenset(self.values.items()), self.floats


class Sample:
    def __init__(self, point: Point, told: pb.ProbeSample) -> None:
        self.point, self.outcome, self.error = point, told.outcome, told.error
        self.location, self.explained, self.unread = told.location, told.explained, dict(told.unread)
        self.fault, self.runs_backward = told.fault, told.runs_backward
        self.compiled_late, self.eager_stances = list(told.compiled_late), list(told.eager_stances)
        self.steps = [
            Step(
                each.kind,
                each.site,
                each.text,
                dict(each.values),
                tuple(sorted(each.floats.items())),
                frozenset(each.accepting),
                dict(each.specializing),
            )
            for each in told.steps
        ]

    @property
    def ending(self) -> tuple[str, int]:
        """The line that raised, if one did."""
        return self.location.file, self.location.line

    @property
    def calls(self) -> list[Step]:
        return [each for each in self.steps if each.kind == "graph"]

    @property
    def tests(self) -> set[tuple[str, object]]:
        """What plain Python tested, by site."""
        read = {(each.site, each.numbers) for each in self.steps if each.kind == "test"}
        return {*read, *self.unread.items()}


@dataclass
class Drift:
    """What differed when a request was repeated."""

    # Inputs of graphs, each as a site and a source.
    growing: set[tuple[str, str]] = field(default_factory=set)
    random: set[tuple[str, str]] = field(default_factory=set)
    # The sites of tests in plain Python.
    tests: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Drift:
        drift, latest = cls(), dict[Point, Sample]()
        for sample in samples:
            if sample.point in latest:
                drift._compare(latest[sample.point], sample)
            latest[sample.point] = sample
        drift.growing -= drift.random
        return drift

    def _compare(self, before: Sample, now: Sample) -> None:
        self.tests.update(site for site, _ in before.tests ^ now.tests)
        if [each.site for each in before.calls] != [each.site for each in now.calls]:
            self.random.add(("", ""))
            return
        for old, new in zip(before.calls, now.calls, strict=True):
            self.random.update((new.site, name) for name, _ in set(old.floats) ^ set(new.floats))
            for name, value in new.values.items():
                if value != old.values.get(name, value):
                    (self.growing if value > old.values[name] else self.random).add((new.site, name))

    def __bool__(self) -> bool:
        return bool(self.growing or self.random or self.tests)
