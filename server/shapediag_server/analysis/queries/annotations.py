"""A trace's events by source line."""

from __future__ import annotations

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import annotations_pb2 as out
from shapediag_proto.v1 import report_pb2
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import FROM_INPUTS, Compile, Condition
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.guard_failures import misses
from shapediag_server.analysis.queries.assignments import assigned_shapes
from shapediag_server.analysis.queries.compiles import summaries
from shapediag_server.analysis.wording import names
from shapediag_server.symbolic import clip
from shapediag_server.torchtext import frames

_Key = tuple[str, int]


def annotate(program: Program) -> out.Annotations:
    """Compiles and guards have the ids that the report gives them."""
    sheet = _Sheet()
    for process in program.processes:
        sheet.add_source(process)
    for compiled, summary in program.view(summaries).items():
        sheet.add_compile(compiled, summary)
    for (path, _), line in sorted(sheet.lines.items()):
        sheet.files[path].lines.append(line)
    used = [file for file in sheet.files.values() if file.lines]
    return out.Annotations(files=sorted(used, key=lambda file: file.library))


class _Sheet:
    def __init__(self) -> None:
        self.files: dict[str, out.AnnotatedFile] = {}
        self.lines: dict[_Key, out.AnnotatedLine] = {}
        self._shapes: dict[object, out.AssignedShape] = {}

    def add_source(self, trace: Trace) -> None:
        for frame in trace.record.frames:
            file = trace.file(frame.file)
            if file.owner not in places.OUTSIDE_TORCH or not frame.line:
                continue
            if file.path not in self.files:
                library = file.owner != pb.SourceFile.USER
                self.files[file.path] = out.AnnotatedFile(
                    path=file.path, sha256=file.sha256, library=library, changed=file.changed
                )
            if (file.path, frame.line) not in self.lines:
                self.lines[file.path, frame.line] = out.AnnotatedLine(
                    line=frame.line,
                    source=trace.line(frame.file, frame.line),
                    function=frames.function_name(frame.function),
                )

    def add_compile(self, compiled: Compile, summary: report_pb2.CompileSummary) -> None:
        label = summary.id
        for symbol in summary.symbols:
            self._line((symbol.location.file, symbol.location.line)).births.add(compile=label, symbol=symbol)
        for guard, (_, conditions) in zip(summary.guards, compiled.listed_guards, strict=True):
            direct = {(guard.location.file, guard.location.line)}
            direct |= {places.line_key(each.place) for each in conditions if each.origin not in FROM_INPUTS}
            for key in direct:
                self._line(key).guards.append(guard.id)
            for key in set().union(*map(_lines_behind, conditions)) - direct:
                self._line(key).inner_guards.append(guard.id)
        self._add_recompile(compiled)
        if compiled.owns_env:
            self._add_shapes(compiled, label)

    def _add_recompile(self, compiled: Compile) -> None:
        miss = misses(compiled.trace).get(compiled.id)
        if miss is None:
            return
        failed = [
            (_lines_behind(each), f"{names.briefly(each, 80)}, but {names.values(miss, each)}")
            for each in miss.roots
        ]
        for check in miss.checks:
            place = places.innermost(compiled.trace, check.stack)
            reason = clip(miss.cached.env.spell(check.text), 100) + (check.now and f", but it is {check.now}")
            failed.append(({places.line_key(place)}, reason))
        for keys, reason in failed:
            for key in keys:
                self._line(key).recompiles.add(
                    compile=compiled.label, cached=miss.cached.label, reason=reason
                )

    def _add_shapes(self, compiled: Compile, label: str) -> None:
        for frame, shape in assigned_shapes(compiled.env):
            known = self._line(key := (compiled.trace.file(frame.file).path, frame.line)).shapes
            if (same := self._shapes.get(identity := (key, _identity(shape)))) is None:
                known.append(shape)
                same = self._shapes[identity] = known[-1]
            if same.compiles[-1:] != [label]:
                same.compiles.append(label)

    def _line(self, key: _Key) -> out.AnnotatedLine:
        """What has no line, or one inside torch, goes to a line that is thrown away."""
        return self.lines[key] if key in self.lines else out.AnnotatedLine()


def _identity(shape: out.AssignedShape) -> tuple[str, ...]:
    return shape.variable, shape.basis, *shape.sizes, *shape.input_sizes


def _lines_behind(condition: Condition) -> set[_Key]:
    """The line that imposes a condition, and the lines of the compiled code that called it."""
    trace, keys = condition.compile.trace, {places.line_key(condition.place)}
    event = trace.event(condition.event)
    if condition.origin not in FROM_INPUTS and event.HasField("guard"):
        inside, outside = (
            {(trace.file(frame.file).path, frame.line) for frame in trace.stack(stack)}
            for stack in (event.stack, condition.compile.row.caller)
        )
        keys |= inside - outside
    return keys
