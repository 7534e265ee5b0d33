"""A call that never happened: a recorded one with other sizes, and what a cached graph makes of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.queries.sizes.functions import Entry, Input, origin
from shapediag_server.analysis.queries.sizes.layouts import Layout, Slack
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.symbolic import value_of
from shapediag_server.symbolic.evaluation import Number
from shapediag_server.symbolic.solving import Point, Solver, passes, relation
from shapediag_server.symbolic.solving.logic import FALSE
from shapediag_server.torchtext import sources
from shapediag_server.torchtext.sources import BASE

Given = Mapping[str, tuple[int, ...]]


@dataclass
class Meeting:
    """One graph's answer to one call."""

    entry: Entry
    failed: list[Condition] = field(default_factory=list)
    # What rules the graph out whatever the sizes.
    other: str = ""
    # Why the answer is not known.
    doubt: str = ""
    # Nothing checks the conditions that it fails, so the graph runs all the same.
    unchecked: bool = False

    @property
    def refused(self) -> bool:
        return bool(self.failed or self.other)

    @property
    def accepted(self) -> bool:
        return not self.refused and not self.doubt


class Call:
    def __init__(self, recorded: Entry, given: Given, varying: list[Input] | None = None) -> None:
        """With inputs that are `varying` it stands for many calls, and is good only for `acceptance`."""
        self.recorded = recorded
        self.given = given
        self.sizes = {each: given.get(each.name, each.recorded) for each in recorded.call_inputs}
        self.changed = varying or [each for each, sizes in self.sizes.items() if sizes != each.recorded]

    @cached_property
    def _readings(self) -> list[dict[str, Number]]:
        """The value of every source, for each way in which the recorded layout could carry over."""
        readings: list[dict[str, Number]] = []
        for slack in Slack:
            values = self._kept(self.changed) | self._point(self.changed)
            for name, expr in self._derived(self.changed, slack).items():
                if (value := value_of(expr, values)) is not None:
                    values[name] = value
            readings += [] if values in readings else [values]
        return readings

    @property
    def values(self) -> dict[str, Number]:
        return self._readings[0]

    def _kept(self, changed: list[Input]) -> dict[str, Number]:
        """The recorded values, less all that belong to the inputs that change."""
        parts = tuple(f"{each.source}." for each in changed)
        kept = {
            name: value for name, value in self.recorded.call_values.items() if not name.startswith(parts)
        }
        floats = {sources.as_item(name): value for name, value in kept.items() if type(value) is float}
        return floats | kept

    def _point(self, inputs: list[Input]) -> Point:
        return {
            name: size for each in inputs for name, size in zip(each.variables, self.sizes[each], strict=True)
        }

    def _derived(self, inputs: list[Input], slack: Slack) -> dict[str, Expr]:
        layouts = (Layout.read(each.source, self.recorded.call_values) for each in inputs if each.is_tensor)
        return {name: expr for layout in layouts for name, expr in layout.derived(slack).items()}

    def meet(self, entry: Entry) -> Meeting:
        meeting = Meeting(entry, other=self._mismatch(entry))
        if meeting.other:
            return meeting
        failures = []
        for values in self._readings:
            verdicts = [(each, self._passes(each, values)) for each in entry.conditions]
            failures.append([each for each, verdict in verdicts if verdict is False])
            for each in (each for each, verdict in verdicts if verdict is None):
                meeting.doubt = meeting.doubt or f"the trace cannot tell whether {names.condition(each, 80)}"
        if all(failures):
            meeting.failed = failures[0]
        elif any(failures):
            needed = names.condition(next(each for each in failures if each)[0], 80)
            meeting.doubt = f"it needs {needed}, and a slice's sizes do not say how it lies in memory"
        if entry.checks is not entry.conditions:
            self._check(meeting)
        if unseen := self._unseen(entry):
            meeting.doubt = meeting.doubt or f"the trace does not say what it requires of {listed(unseen)}"
        return meeting

    def _unseen(self, entry: Entry) -> list[str]:
        used = {each.name for each in entry.inputs}
        unseen = [each.name for each in self.changed if not each.is_tensor and each.name not in used]
        return [] if entry is self.recorded else unseen

    def acceptance(self, entry: Entry, sizes: Mapping[str, Expr]) -> list[Expr]:
        """What `meet` asks, of the symbols in which the `sizes` of the inputs that vary are given."""
        if self._mismatch(entry) or self._unseen(entry):
            return [FALSE]
        needs = []
        for slack in Slack:
            derived = {
                name: each.substitute(sizes) for name, each in self._derived(self.changed, slack).items()
            }
            known = (
                {name: _literal(each) for name, each in self._kept(self.changed).items()}
                | derived
                | {**sizes}
            )
            for each in (*entry.conditions, *entry.checks):
                if each.expr.symbols <= known.keys():
                    needs.append(each.expr.substitute(known))
                elif not self._passes(each, {}):
                    return [FALSE]
        return list(dict.fromkeys(needs))

    def _check(self, meeting: Meeting) -> None:
        """Keep of the failed conditions those that something checks."""
        verdicts = [(each, self._passes(each, self.values)) for each in meeting.entry.checks]
        if refusing := [each for each, verdict in verdicts if verdict is False]:
            told = [each for each in meeting.failed if each.origin != "zero_one"]
            meeting.failed = refusing if meeting.entry.runtimes else told or refusing
        elif unknown := [each for each, verdict in verdicts if verdict is None]:
            meeting.failed, meeting.doubt = (
                [],
                f"the trace cannot tell whether {names.condition(unknown[0], 80)}",
            )
        else:
            meeting.unchecked = bool(meeting.failed)

    def _mismatch(self, entry: Entry) -> str:
        if entry is self.recorded:
            return ""
        passed = {each.source: each for each in self.sizes}
        own = {each.source for each in self.recorded.inputs}
        for each in entry.inputs:
            if len(passed.get(each.source, each).recorded) != len(each.recorded):
                return f"it takes {each.name} with {counted(len(each.recorded), 'dimension')}"
            needs_view = any(each.source + BASE in condition.text for condition in entry.conditions)
            if needs_view and each.source in own and not self._is_view(each):
                return f"it takes {each.name} only as a view of another tensor"
        other = entry.differs_from(self.recorded)
        return other and f"it was compiled for other arguments or settings ({other})"

    def _is_view(self, of: Input) -> bool:
        return Layout.read(of.source, self.recorded.call_values).base is not None

    def _passes(self, condition: Condition, values: Mapping[str, Number]) -> bool | None:
        verdict = passes(condition.expr, values)
        # A guard that only describes the tensor behind a view holds for one that is made the same way.
        behind = tuple(f"{each.source}{BASE}." for each in self.changed)
        only_base = all(name.startswith(behind) for name in condition.expr.symbols)
        is_own = condition.compile is self.recorded.compile and origin(condition) == "layout"
        return True if verdict is None and only_base and is_own else verdict

    def nearest(self, entry: Entry, movable: list[Input], solver: Solver) -> Call | None:
        """The closest call that a graph accepts and that differs only in the `movable` inputs."""
        point, derived = self._point(movable), self._derived(movable, Slack.SAME_BUFFER)
        fixed = self._kept(movable)
        known = {name: _literal(value) for name, value in fixed.items() if name not in point} | derived
        exprs = [each.expr.substitute(known) for each in entry.conditions]
        conditions = [
            relation("Ge", Expr.symbol(name), 0)
            for each in movable
            if each.is_tensor
            for name in each.variables
        ]
        conditions += sorted((each for each in exprs if each.symbols <= point.keys()), key=lambda e: e.size)
        found = solver.closest(conditions, point)
        if found is None:
            return None
        moved = {each.name: tuple(found[name] for name in each.variables) for each in movable}
        call = Call(self.recorded, {**self.given, **moved})
        return call if call.meet(entry).accepted else None

    def distance(self, other: Call) -> int:
        return sum(
            abs(a - b)
            for each in self.sizes
            for a, b in zip(self.sizes[each], other.sizes[each], strict=True)
        )


def _literal(value: Number) -> Expr:
    return Expr.integer(value) if isinstance(value, int) else Expr("Float", atom=repr(float(value)))
