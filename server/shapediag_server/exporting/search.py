"""Exports programs until the calls of each space are served, and keeps only what agrees with eager mode."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting import declarations
from shapediag_server.exporting.plans import Part, Program
from shapediag_server.exporting.script import Script
from shapediag_server.exporting.session import Failed, Session
from shapediag_server.exporting.spaces import Linear, Point

Reply = pb.ExportReply
# For one space: in all, and before only the program's own calls get another.
_MOST_PROGRAMS, _MOST_FOR_OTHER_CALLS = 8, 4


class NeedsRepair(Exception):
    """No option of torch's gives that part one program for the sizes that matter."""

    def __init__(self, part: Part, program: Program) -> None:
        super().__init__()
        self.part, self.program = part, program


class NoProgram(Failed):
    def __init__(self, reason: str, trace: str) -> None:
        super().__init__(reason)
        self.trace = trace


def wanted(part: Part, point: Point) -> bool:
    """Whether it is worth a program: no size is below all that the program used, unless it is 1."""
    own = [dict(each.values) for each in part.points if each.is_own] or [part.space.example]
    return all(value == 1 or value >= min(each[name] for each in own) for name, value in point.values)


def _is_ordinary(point: Point) -> bool:
    return all(value > 1 for _, value in point.values)


class Search:
    def __init__(
        self,
        exporter: Session,
        checker: Session,
        script: Script,
        folder: Path,
        say: Callable[[str], None],
        may_repair: bool,
    ) -> None:
        """The two sessions are one, unless the exporter's source is edited."""
        self._exporter, self._checker, self.script = exporter, checker, script
        self._folder, self._say, self._may_repair = folder, say, may_repair
        self.parts: list[Part] = []
        # The file that was saved last.
        self.saved: Path | None = None
        self._last_compared: Part | None = None
        self._count, self._saved_text = 0, ""

    def add(self, part: Part) -> None:
        if any(self._merge(part, into) for into in self.parts):
            return
        self.parts.append(part)
        try:
            self._export(part)
        except Exception:
            self.parts.remove(part)
            raise

    def finish(self) -> None:
        """Whatever was compared through an earlier file is compared again through the one that is kept."""
        self._save()
        for part in (each for own in self.parts for each in (own, *own.also)):
            if part is not self._last_compared:
                self._compare(part)
            for point in self._wrong(part)[:1]:
                raise Failed(self._difference(part, point))

    def _export(self, part: Part) -> None:
        failure: NoProgram | None = None
        for first in self._firsts(part):
            if first.traced.status != Reply.PASSED:
                failure = failure or NoProgram(f"it cannot be exported: {first.traced.detail}", first.trace)
                continue
            part.programs = [first]
            if not (reason := self._complete(part)):
                return
            failure = NoProgram(reason, "") if failure is None or failure.trace else failure
        assert failure is not None
        raise failure

    def _firsts(self, part: Part) -> Iterator[Program]:
        """Candidates for its first program, the widest first."""
        example, traced = part.space.example, list[Program]()

        def loss(program: Program) -> tuple[int, ...]:
            if program.traced.status != Reply.PASSED:
                return (len(part.points) + 1,) * 2
            refused = [each for each in part.points if program.refusal(each) and wanted(part, each)]
            return sum(map(_is_ordinary, refused)), len(refused)

        for size_oblivious in (False, True):
            traced.append(self._trace(part, [], Program(example, (), size_oblivious)))
            if not any(loss(traced[-1])):
                break
        traced.sort(key=loss)
        if self._may_repair and loss(traced[0])[0]:
            raise NeedsRepair(part, Program(example, (), traced[0].size_oblivious))
        yield from traced
        if len(traced) == 1:
            yield self._trace(part, [], Program(example, (), True))
        names = list(example)
        own = next(
            (dict(each.values) for each in part.points if each.is_own and each.call == part.space.base),
            example,
        )
        for static in dict.fromkeys([*((name,) for name in reversed(names)), tuple(names[1:]), tuple(names)]):
            if static:
                yield self._trace(part, [], Program(example | {name: own[name] for name in static}, static))

    def _complete(self, part: Part) -> str:
        """Add programs and compare. Return why that gives no right export, or nothing."""
        while True:
            self._extend(part)
            if refused := [each for each in part.points if each.is_own and not part.program_for(each)]:
                if len(refused) == sum(each.is_own for each in part.points):
                    return f"no export accepts the program's own calls: it needs {part.programs[0].refusal(refused[0])}"
            if (saving := self._save(may_fail=True)).status != Reply.PASSED:
                return f"its export cannot be saved: {saving.detail}"
            self._compare(part)
            if not self._exclude_ones(part):
                wrong = self._wrong(part)
                if not wrong and not any(each.status == Reply.PASSED for each in part.compared.values()):
                    return f"no call of its export could be compared: {next(iter(part.compared.values())).detail}"
                return self._difference(part, wrong[0]) if wrong else ""

    def _extend(self, part: Part) -> None:
        """The calls that no program serves are examples for more."""
        given_up: set[Point] = set()
        pinned = part.programs[0].static
        while len(part.programs) < _MOST_PROGRAMS and len(given_up) < 2:
            left = [
                each
                for each in part.points
                if not part.program_for(each)
                and each not in given_up
                and (
                    each.is_own
                    or (
                        len(part.programs) < _MOST_FOR_OTHER_CALLS
                        and wanted(part, each)
                        and all(
                            dict(each.values)[name] in (1, part.programs[0].example[name]) for name in pinned
                        )
                    )
                )
            ]
            if not left:
                return
            point = min(left, key=lambda each: (sum(value < 2 for _, value in each.values), not each.is_own))
            example = dict(point.values)
            static = tuple(name for name, value in example.items() if value < 2 or name in pinned)
            program = self._trace(
                part, part.programs, Program(example, static, part.programs[0].size_oblivious)
            )
            is_lone = (
                program.traced.status == Reply.PASSED
                and not point.is_own
                and any(example[name] > 1 and name not in pinned for name in program.static)
            )
            if program.traced.status != Reply.PASSED or program.refusal(point) or is_lone:
                given_up.add(point)
            else:
                part.programs.append(program)

    def _exclude_ones(self, part: Part) -> bool:
        """torch takes a size for 2 or more, and lets 1 in. Return whether some program now refuses more."""
        wrong = [
            each
            for each, reply in part.compared.items()
            if reply.status in (Reply.DIFFERS, Reply.RAISED, Reply.UNSERVED)
        ]
        changed = False
        for point in sorted(wrong, key=lambda each: sum(value < 2 for _, value in each.values)):
            if program := part.program_for(point):
                ones = [name for name, value in point.values if value < 2 and name not in program.static]
                program.not_one += ones
                changed |= bool(ones)
        return changed

    def _wrong(self, part: Part) -> list[Point]:
        """To raise is no wrong result, except at a call of the program's own."""
        return [
            each
            for each, reply in part.compared.items()
            if reply.status == Reply.DIFFERS or (reply.status == Reply.RAISED and each.is_own)
        ]

    def _difference(self, part: Part, point: Point) -> str:
        sizes, reply = ", ".join(f"{name}={value}" for name, value in point.values), part.compared[point]
        call = "one of the program's own calls" if point.is_own else "another call"
        return f"its export {'differs from eager mode' if reply.status == Reply.DIFFERS else 'fails'} at {call}{f' ({sizes})' * bool(sizes)}: {reply.detail}"

    def _merge(self, part: Part, into: Part) -> bool:
        """Whether the other's programs serve it, with empty tensors for those that it lacks."""
        ours, theirs = ({(each.name, each.dtype) for each in one.space.form.leaves} for one in (part, into))
        empty = {name for name, each in into.space.variables.items() if each.low == 0}
        absent = [
            each
            for each in into.space.form.leaves
            if (each.name, each.dtype) not in ours and each.dtype.startswith("torch.")
        ]
        can_be_empty = all(
            any(set(dict(size.factors)) & empty for size in declarations.shape_of(into.space, each))
            for each in absent
        )
        if (
            part.space.form.module != into.space.form.module
            or not (absent and can_be_empty)
            or not ours <= theirs
        ):
            return False
        into.also.append(part)
        self._save()
        self._compare(part, stop_early=True)
        if all(reply.status in (Reply.PASSED, Reply.UNTRIED) for reply in part.compared.values()):
            return True
        into.also.remove(part)
        return False

    def _trace(self, part: Part, earlier: Sequence[Program], program: Program) -> Program:
        """A size that the code pins becomes static."""
        self._say("exporting")
        space, kept = part.space, part.programs
        part.programs = [*earlier, program]
        program.trace = str(self._new_folder() / "trace")
        request = pb.ExportRequest(
            script=self.script.text(self.parts, may_pin=True), keys=self.script.keys(self.parts)
        )
        part.programs = kept
        fixed = {name: program.example[name] for name in program.static}
        request.trace.MergeFrom(pb.ExportRequest.Trace(program=len(request.keys) - 1, trace=program.trace))
        for leaf in space.form.leaves:
            shape = [each.given(fixed) for each in declarations.shape_of(space, leaf)]
            request.trace.sizes.extend(
                map(_message, shape if leaf.dtype != "int" or shape[0].factors else ())
            )
        for name, each in space.variables.items():
            if name not in fixed:
                request.trace.ranges[name].sizes.extend([each.low, *filter(None, [each.high])])
        request.trace.points.extend(pb.LinearSize(factors=dict(each.values)) for each in part.points)
        program.traced = reply = self._exporter.ask(request)
        if reply.pinned:
            own = next((dict(each.values) for each in part.points if each.is_own), program.example)
            example = program.example | ({} if earlier else {name: own[name] for name in reply.pinned})
            again = self._trace(
                part, earlier, Program(example, (*program.static, *reply.pinned), program.size_oblivious)
            )
            again.trace = program.trace
            return again
        program.conditions, program.failed = (
            list(reply.conditions),
            dict(zip(part.points, reply.failed_conditions, strict=False)),
        )
        return program

    def _new_folder(self) -> Path:
        self._count += 1
        (folder := self._folder / str(self._count)).mkdir(parents=True)
        return folder

    def _save(self, may_fail: bool = False) -> pb.ExportReply:
        if (text := self.script.text(self.parts)) == self._saved_text:
            return Reply()
        self._say("saving the export")
        if self.saved:
            shutil.rmtree(self.saved.parent)
        self.saved, self._last_compared = self._new_folder() / Path(self.script.spec.export.output).name, None
        if self._exporter is not self._checker and self._checker.calls.is_large:
            self._checker.release()
        reply = self._exporter.ask(
            pb.ExportRequest(script=text, keys=self.script.keys(self.parts), path=str(self.saved), save=True)
        )
        self._saved_text = text * (reply.status == Reply.PASSED)
        if reply.status != Reply.PASSED and not may_fail:
            raise Failed(f"its export cannot be saved: {reply.detail}")
        return reply

    def _compare(self, part: Part, stop_early: bool = False) -> None:
        self._say("comparing the saved export with eager mode")
        if self._exporter is not self._checker and self._checker.calls.is_large:
            self._exporter.release()
        part.compared, self._last_compared = {}, part
        request = pb.ExportRequest(script=self._saved_text, path=str(self.saved), compare=True)
        for point in part.points:
            if part.programs and not part.program_for(point):
                part.compared[point] = Reply(
                    status=Reply.UNSERVED, detail=f"it needs {part.programs[0].refusal(point)}"
                )
                continue
            request.call.CopyFrom(part.space.message(point))
            part.compared[point] = reply = self._checker.ask(request)
            if stop_early and reply.status not in (Reply.PASSED, Reply.UNTRIED):
                return


def _message(size: Linear) -> pb.LinearSize:
    return pb.LinearSize(factors=dict(size.factors), constant=size.constant)
