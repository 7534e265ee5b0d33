"""Exports programs for the calls of one part, and learns from their conditions which calls they serve."""

from __future__ import annotations

import functools
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting import declarations
from shapediag_server.exporting.plans import Part, Program
from shapediag_server.exporting.script import Script
from shapediag_server.exporting.session import Session
from shapediag_server.exporting.spaces import Point

# For one part: in all, and before only the program's own calls get another.
_MOST_PROGRAMS, _MOST_FOR_OTHER_CALLS = 8, 4
_MOST_FAILURES, _LEAST_SIDE, _LEAST_SECONDS = 2, 16, 10


class Tracer:
    def __init__(self, session: Session, script: Script, folder: Path, deadline: float) -> None:
        """The job ends at the `deadline`, by time.monotonic."""
        self._deadline, self._slowest, self._spent = deadline, 0.0, 0.0
        self._session, self._script, self._folder, self._numbers = session, script, folder, itertools.count()
        # Each part that no option of torch's gives one program for the sizes that matter, with one to repair.
        self.to_repair: list[tuple[Part, Program]] = []

    @property
    def has_time(self) -> bool:
        """For an export that would only serve more calls. Saving and comparing take about as long as tracing did."""
        return self._deadline - time.monotonic() > 2 * self._slowest + self._spent

    def firsts(self, part: Part) -> Iterator[Program]:
        """Candidates for its first program, the widest first. Some may have failed."""
        example, traced = part.space.example, list[Program]()
        for size_oblivious in (False, True):
            # The first must leave time for one with fewer dynamic sizes, which is far quicker to trace.
            seconds = (
                max((self._deadline - time.monotonic()) / 2, _LEAST_SECONDS)
                if not traced and len(example) > 1
                else math.inf
            )
            began = time.monotonic()
            traced.append(self._trace(part, Program(example, (), size_oblivious), seconds=seconds))
            if not traced[-1].exists and time.monotonic() - began > seconds:
                traced[
                    -1
                ].traced.detail = f"tracing was stopped after {seconds:.0f} s; try a longer --timeout"
                yield traced[-1]
                yield from self.narrowest(part, 0)
                return
            if not any(_loss(part, traced[-1])) or (traced[-1].exists and not self.has_time):
                break
        traced.sort(key=lambda each: _loss(part, each))
        if _loss(part, traced[0])[0]:
            widest = Program(example, (), traced[0].size_oblivious)
            self.to_repair.append((part, self._specializing(part, widest, _by_accident(part))))
        yield from traced
        if len(traced) == 1:
            yield self._trace(part, Program(example, (), True))
        names = list(example)
        # The narrowest is tried before the others, since an error that is not about sizes would end them all.
        if names and (static := next(self.narrowest(part, len(names) - 1))).exists:
            for some in dict.fromkeys([*((name,) for name in reversed(names)), tuple(names[1:])]):
                if 0 < len(some) < len(names):
                    yield self._trace(part, self._specializing(part, Program(example), some))
            yield static

    def narrowest(self, part: Part, static_before: int) -> Iterator[Program]:
        """With only its first size free, and with none; each if it has more static sizes than that."""
        names = list(part.space.variables)
        for some in (each for each in (names[1:], names) if len(each) > static_before):
            yield self._trace(part, self._specializing(part, Program(part.space.example), some))

    def extend(self, part: Part) -> None:
        """The calls that no program serves are the examples of more programs."""
        first, given_up = part.programs[0], set[Point]()

        def is_worth_one(point: Point) -> bool:
            fits = all(dict(point.values)[name] == first.example[name] for name in first.static)
            return point.is_own or (
                len(part.programs) < _MOST_FOR_OTHER_CALLS
                and fits
                and _matters(part, point)
                and self.has_time
            )

        while len(part.programs) < _MOST_PROGRAMS and len(given_up) < _MOST_FAILURES:
            left = [each for each in part.points if not part.program_for(each) and each not in given_up]
            if (
                point := min(
                    filter(is_worth_one, left), key=lambda each: (each.ones, not each.is_own), default=None
                )
            ) is None:
                return
            example = dict(point.values)
            static = tuple(name for name, value in example.items() if value < 2 or name in first.static)
            program = self._trace(part, Program(example, static, first.size_oblivious), keeps_example=True)
            serves = [each for each in left if program.exists and not program.refusal(each)]
            # One that serves only its own example would be followed by ever more.
            is_general = program.static == static and (
                point.ones or len({each.values for each in serves}) > 1
            )
            if point in serves and (point.is_own or is_general):
                part.programs.append(program)
            else:
                given_up.add(point)

    def _specializing(self, part: Part, program: Program, names: Sequence[str]) -> Program:
        """With those sizes static, as the program's own calls had them."""
        own = [each for each in part.points if each.is_own]
        values = (
            dict(min(own, key=lambda each: each.call != part.space.base).values) if own else program.example
        )
        example = program.example | {name: values[name] for name in names}
        return Program(example, (*program.static, *names), program.size_oblivious)

    def _trace(
        self, part: Part, program: Program, keeps_example: bool = False, seconds: float = math.inf
    ) -> Program:
        """A size that the code specializes becomes static."""
        space, alone = part.space, [replace(part, programs=[program], also=[])]
        program.trace = str(self._folder / f"trace-{next(self._numbers)}")
        script = replace(self._script, is_wrapped=self._script.is_wrapped or keeps_example)
        request = pb.ExportRequest(script=script.text(alone, may_specialize=True), keys=script.keys(alone))
        request.trace.trace, fixed = program.trace, {name: program.example[name] for name in program.static}
        for leaf in space.form.leaves:
            shape = [each.given(fixed) for each in declarations.shape_of(space, leaf)]
            for size in shape if leaf.dtype != "int" or shape[0].factors else ():
                request.trace.sizes.add(factors=dict(size.factors), constant=size.constant)
        for name, each in space.variables.items():
            request.trace.examples[name].sizes.extend([program.example[name], each.step])
            if name not in fixed:
                request.trace.ranges[name].sizes.extend([each.low, *filter(None, [each.high])])
        program.traced = reply = self._session.ask(request, seconds)
        self._slowest, self._spent = max(self._slowest, reply.seconds), self._spent + reply.seconds
        if reply.pinned:
            narrower = self._specializing(part, program, reply.pinned)
            narrower.example = program.example if keeps_example else narrower.example
            (again := self._trace(part, narrower, keeps_example)).trace = program.trace
            return again
        program.conditions = list(reply.conditions)
        for point in (space.point(each.values) for each in reply.witnesses):
            is_affordable = all(
                value <= 2 * space.variables[name].largest_tried for name, value in point.values
            )
            if (
                point not in part.points
                and is_affordable
                and self._session.probe(space.message(point)).status == pb.ExportReply.PASSED
            ):
                part.points.append(point)
        program.failed = functools.partial(self._failed, part, program.conditions, {})
        return program

    def _failed(self, part: Part, conditions: list[str], known: dict[Point, str], point: Point) -> str:
        """The worker evaluates them, since they are text from the program's process."""
        if conditions and point not in known:
            request = pb.ExportRequest(conditions=pb.ExportRequest.Conditions(texts=conditions))
            points = [*part.points, point]
            request.conditions.points.extend(pb.NamedSizes(values=dict(each.values)) for each in points)
            known.update(zip(points, self._session.ask(request).failed_conditions, strict=True))
        return known.get(point, "")


def serves_what_matters(part: Part) -> bool:
    """Whether its programs together serve every call that an edit would be searched for."""
    return all(part.program_for(each) for each in part.points if _matters(part, each) and not each.ones)


def _by_accident(part: Part) -> list[str]:
    """Sizes that never varied and that go only in multiples of themselves, as before a reshape with -1."""
    own = [dict(each.values) for each in part.points if each.is_own]
    return [
        name
        for name, each in part.space.variables.items()
        if each.step > 1 and {values[name] for values in own} == {each.step}
    ]


def _matters(part: Part, point: Point) -> bool:
    """No size is below all that the program used, unless it is 0 or 1 and no side of an image."""
    own = [dict(each.values) for each in part.points if each.is_own] or [part.space.example]

    def counts(name: str, value: int) -> bool:
        (leaf, axis), least = part.space.variables[name].root, min(each[name] for each in own)
        is_side = (
            axis > 0
            and (leaf, 3) in part.space.sizes
            and least > _LEAST_SIDE
            and part.space.variables[name].low > 0
        )
        if name in _by_accident(part):
            return value == part.space.example[name]
        return value >= least or (value < 2 and not is_side)

    return all(counts(*each) for each in point.values)


def _loss(part: Part, program: Program) -> tuple[int, int]:
    """How many calls that matter it refuses: those with no size of 1, and all."""
    if not program.exists:
        return len(part.points) + 1, 0
    refused = [each for each in part.points if program.refusal(each) and _matters(part, each)]
    return sum(not each.ones for each in refused), len(refused)
