"""Saves the programs of all parts, compares the file with eager mode, and replaces what is wrong."""

from __future__ import annotations

import itertools
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.experiments.variants import DATA
from shapediag_server.exporting import declarations, points
from shapediag_server.exporting.plans import Part, Program
from shapediag_server.exporting.script import Script
from shapediag_server.exporting.session import Failed, Session
from shapediag_server.exporting.spaces import Space
from shapediag_server.exporting.tracing import Tracer

Reply = pb.ExportReply


class NoProgram(Failed):
    def __init__(self, reason: str, trace: str = "") -> None:
        """`trace` is the recording of an export that raised."""
        super().__init__(reason)
        self.trace = trace


class Search:
    def __init__(
        self,
        exporter: Session,
        checker: Session,
        script: Script,
        folder: Path,
        say: Callable[[str], None],
        deadline: float = math.inf,
    ) -> None:
        """The two sessions are one, unless the exporter's source is edited."""
        self._exporter, self._checker, self.script, self._folder, self._say = (
            exporter,
            checker,
            script,
            folder,
            say,
        )
        self.tracer, self._numbers = Tracer(exporter, script, folder, deadline), itertools.count()
        self._candidates: dict[Part, Iterator[Program]] = {}
        self._failures: dict[Part, NoProgram] = {}
        self._saved_keys: list[str] = []
        self.parts: list[Part] = []
        self.saved = folder / "none" / "none"

    def run(self, spaces: Sequence[Space]) -> None:
        """Every part has then been compared through the file that is `saved`. It raises `Failed` if there is none."""
        # Those with most tensors come first, since their programs may serve the others.
        for space in sorted(spaces, key=lambda each: -len(each.form.leaves)):
            part = Part(space, points.plan(space, self._checker))
            next((each.also for each in self.parts if _may_serve(each, part)), self.parts).append(part)
        while True:
            while waiting := [each for each in self.parts if not each.programs]:
                self._export(waiting[0])
            if self._save() and all([self._is_right(each) for each in list(self.parts)]):  # noqa: C419
                return

    def _export(self, part: Part) -> None:
        """Give it its next first program, or else part it by its floats."""
        self._say("exporting")
        for first in self._candidates.setdefault(part, self.tracer.firsts(part)):
            if not first.exists:
                self._failures.setdefault(
                    part, NoProgram(f"it cannot be exported: {first.traced.detail}", first.trace)
                )
                continue
            part.programs = [first]
            if first.static and (failure := self._failures.get(part)):
                part.why_static, first.trace = str(failure), failure.trace or first.trace
            self.tracer.extend(part)
            if not (own := [each for each in part.points if each.is_own]) or any(map(part.program_for, own)):
                return
            self._reject(part, f"no export takes the program's own calls: it needs {first.refusal(own[0])}")
        if not (apart := _by_floats(part.space)):
            raise self._failures[part]
        at = self.parts.index(part)
        self.parts[at : at + 1] = [
            *(Part(each, points.plan(each, self._checker)) for each in apart),
            *part.also,
        ]

    def _reject(self, part: Part, reason: str) -> None:
        self._failures.setdefault(part, NoProgram(reason))
        static = len(part.programs[0].static)
        part.programs = []
        if not self.tracer.has_time:
            self._candidates[part] = self.tracer.narrowest(part, static)

    def _save(self) -> bool:
        if (keys := self.script.keys(self.parts)) == self._saved_keys:
            return True
        self._say("saving the export")
        shutil.rmtree(self.saved.parent, ignore_errors=True)
        self.saved = self._folder / f"files-{next(self._numbers)}" / Path(self.script.spec.export.output).name
        self.saved.parent.mkdir()
        self._make_room(self._checker)
        request = pb.ExportRequest(
            script=self.script.text(self.parts), keys=keys, path=str(self.saved), save=True
        )
        reply = self._exporter.ask(request)
        self._saved_keys = keys * (reply.status == Reply.PASSED)
        if not self._saved_keys and len(self.parts) > 1:
            raise Failed(f"its export cannot be saved: {reply.detail}")
        if not self._saved_keys:
            self._reject(self.parts[0], f"its export cannot be saved: {reply.detail}")
        return bool(self._saved_keys)

    def _make_room(self, other: Session) -> None:
        if self._exporter is not self._checker and other.calls.is_large:
            other.release()

    def _is_right(self, part: Part) -> bool:
        """If not, its programs have been changed or taken away."""
        if not all(each.programs for each in self.parts) or self.script.keys(self.parts) != self._saved_keys:
            return False
        self._compare(part)
        if _exclude_ones(part):
            self.tracer.extend(part)
            return False
        if reason := _why_wrong(part):
            if any(reply.status == Reply.DIFFERS for point, reply in part.compared.items() if point.is_own):
                # That is seldom about one size, so only the narrowest candidates are left.
                self._candidates[part] = self.tracer.narrowest(part, len(part.programs[0].static))
            self._reject(part, reason)
            return False
        for other in part.also:
            self._compare(other)
        unserved = [
            each
            for each in part.also
            if any(reply.status not in (Reply.PASSED, Reply.UNTRIED) for reply in each.compared.values())
        ]
        part.also = [each for each in part.also if each not in unserved]
        self.parts += unserved
        return not unserved

    def _compare(self, part: Part) -> None:
        self._say("comparing the saved export with eager mode")
        self._make_room(self._exporter)
        request = pb.ExportRequest(script=self.script.text(self.parts), path=str(self.saved), compare=True)
        part.compared = {}
        for point in part.points:
            if part.programs and not part.program_for(point):
                needs = dict.fromkeys(each.refusal(point) for each in part.programs)
                part.compared[point] = Reply(status=Reply.UNSERVED, detail=f"it needs {', or '.join(needs)}")
                continue
            request.call.CopyFrom(part.space.message(point))
            part.compared[point] = reply = self._checker.ask(request)
            # One is enough to reject programs, or to part them from calls that they only may serve.
            if (reply.status == Reply.DIFFERS and not point.ones) or (
                not part.programs and reply.status not in (Reply.PASSED, Reply.UNTRIED)
            ):
                return


def _may_serve(part: Part, other: Part) -> bool:
    """Whether the other's calls lack only tensors that can be empty, as a prompt lacks a cache."""
    ours, theirs = ({(each.name, each.dtype) for each in one.space.form.leaves} for one in (part, other))
    empty = {name for name, each in part.space.variables.items() if each.low == 0}
    absent = [
        each
        for each in part.space.form.leaves
        if (each.name, each.dtype) not in theirs and each.dtype.startswith("torch.")
    ]
    shapes = (declarations.shape_of(part.space, each) for each in absent)
    can_be_empty = all(any(dict(size.factors).keys() & empty for size in shape) for shape in shapes)
    return (
        part.space.form.module == other.space.form.module and bool(absent) and can_be_empty and theirs <= ours
    )


def _exclude_ones(part: Part) -> bool:
    """torch takes a size for 2 or more, and lets 1 in. Return whether some program now refuses more."""
    wrong = [
        each
        for each, reply in part.compared.items()
        if reply.status in (Reply.DIFFERS, Reply.RAISED, Reply.UNSERVED)
    ]
    if any(part.compared[each].status == Reply.DIFFERS and not each.ones for each in wrong):
        return False
    changed = False
    for point in sorted(wrong, key=lambda each: each.ones):
        if program := part.program_for(point):
            ones = [name for name, value in point.values if value < 2 and name not in program.static]
            program.not_one += ones
            changed |= bool(ones)
    return changed


def _why_wrong(part: Part) -> str:
    """To raise is no wrong result, except at a call of the program's own."""
    for point, reply in part.compared.items():
        if reply.status == Reply.DIFFERS or (reply.status == Reply.RAISED and point.is_own):
            data = [DATA[point.data].format(point.data_leaf or "its inputs")] if point.data else []
            sizes = ", ".join([*(f"{name}={value}" for name, value in point.values), *data])
            call = "one of the program's own calls" if point.is_own else "another call"
            how = "differs from eager mode" if reply.status == Reply.DIFFERS else "fails"
            return f"its export {how} at {call}{f' ({sizes})' * bool(sizes)}: {reply.detail}"
    if not any(each.status == Reply.PASSED for each in part.compared.values()):
        why = next((each.detail for each in part.compared.values()), "eager mode refuses each")
        return f"no call of its export could be compared: {why}"
    return ""


def _by_floats(space: Space) -> list[Space]:
    """One space for each value that its floats had, if they were inputs and had several."""
    bases = {tuple(sorted(space.form.calls[each.call].floats.items())): each.call for each in space.own}
    return (
        [replace(space, base=base, floats=dict(floats)) for floats, base in bases.items()]
        if len(bases) > 1
        else []
    )
