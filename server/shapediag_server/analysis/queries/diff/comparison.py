"""`diff`: what one run accepts that another does not, and how their compiles and failures differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import diff_pb2 as pb
from shapediag_proto.v1.sizes_pb2 import Limit
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.caveats import caveats
from shapediag_server.analysis.queries.diff.alignment import Region, pair_functions, pair_inputs, regions
from shapediag_server.analysis.queries.diff.baseline import Run, run_of
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.symbolic import clip
from shapediag_server.symbolic.solving import Point, Solver, Undecided, conjunction, fails, passes

_MAX_TEXT = 160


def diff(old: Program | pb.Baseline, new: Program, seconds: float | None = None) -> pb.Diff:
    before = run_of(old, Solver(seconds)).baseline if isinstance(old, Program) else old
    after, solver = run_of(new, Solver(seconds)), Solver(seconds)
    changes = list(_failures(before, after))
    breaks = [sum(each.after_graph_break for each in run.functions) for run in (before, after.baseline)]
    for was, now in pair_functions(before.functions, after.baseline.functions):
        if was is not None and now is not None:
            changes += _Comparison(was, now, after, solver).changes()
        elif now is not None:
            changes.append(_added(now, after, more_breaks=breaks[1] > breaks[0]))
        elif was is not None:
            title = f"{was.name} is no longer compiled"
            changes.append(
                pb.Change(
                    kind="removed", regression=not was.after_graph_break, function=was.name, title=title
                )
            )
    programs = [("the old run", old), ("the new run", new)]
    answer = pb.Diff(
        changes=sorted(changes, key=lambda each: (not each.regression, each.kind != "unknown")),
        caveats=[
            f"{run}: {each}"
            for run, program in programs
            if isinstance(program, Program)
            for each in caveats(program)
        ],
    )
    if not before.functions and not after.baseline.functions:
        answer.changes.add(
            kind="unknown", title="neither run compiled anything, so there is nothing to compare"
        )
    whole = all(program.complete for _, program in programs if isinstance(program, Program))
    if any(each.regression for each in answer.changes):
        answer.verdict = "regressed"
    elif not whole or any(each.kind == "unknown" for each in answer.changes):
        answer.verdict = "unknown"
    else:
        answer.verdict = "changed" if answer.changes else "same"
    return answer


def _failures(before: pb.Baseline, after: Run) -> Iterator[pb.Change]:
    known = Counter(before.failures)
    for error in after.errors:
        known[error.kind] -= 1
        if known[error.kind] < 0:
            cause = error.cause if error.HasField("cause") else None
            yield pb.Change(
                kind="failure", regression=True, title=f"new {error.kind}: {error.title}", cause=cause
            )
    for kind in +known:
        yield pb.Change(kind="fixed", title=f"a failure of kind {kind} is gone")


def _added(function: pb.BaselineFunction, run: Run, more_breaks: bool) -> pb.Change:
    change = pb.Change(kind="added", function=function.name, title=f"{function.name} is newly compiled")
    if function.after_graph_break and more_breaks:
        # Guards that moved behind the break are on other inputs, so a narrowing could hide there.
        change.regression = True
        change.title += ", because of a new graph break"
        if (last := run.last_compiles[function.name]).HasField("place"):
            change.cause.CopyFrom(last.place)
    return change


class _Comparison:
    def __init__(self, old: pb.BaselineFunction, new: pb.BaselineFunction, run: Run, solver: Solver) -> None:
        self._old, self._new, self._run, self._solver = old, new, run, solver
        self._renamed = pair_inputs(old, new)
        self._before = regions(old, self._renamed)
        self._after = regions(new, {name: name for name in self._renamed.values()})
        self._same_variants = {each.variant for each in self._before} == {
            each.variant for each in self._after
        }

    def changes(self) -> list[pb.Change]:
        if self._before and not self._after:
            return [self._change("narrowed", "no graph is left: it fails to compile, or runs eagerly", True)]
        narrowed = {each.title: each for region in self._before[::-1] for each in self._narrowings(region)}
        widened = next(filter(None, map(self._widening, self._after[::-1])), None)
        return [
            *narrowed.values(),
            *self._compiles(explained=widened is not None),
            *self._specializations(),
            *self._uncompared(),
            *([widened] if widened else []),
        ]

    def _change(
        self, kind: str, title: str, regression: bool = False, limit: Limit | None = None
    ) -> pb.Change:
        cause = limit.location if limit and limit.HasField("location") else None
        origin = limit.origin if limit else ""
        return pb.Change(
            kind=kind, title=title, regression=regression, function=self._new.name, cause=cause, origin=origin
        )

    def _rivals(self, region: Region, others: list[Region]) -> list[Region]:
        """The other run's graphs that could take the calls of this one."""
        others = [each for each in others if each.variant == region.variant or not self._same_variants]
        ranks = dict(region.signature)
        compatible = [each for each in others if all(ranks.get(name, n) == n for name, n in each.signature)]
        return [each for each in compatible if each.signature == region.signature] or compatible

    def _outside(self, region: Region, rivals: list[Region]) -> list[Expr]:
        return [fails(conjunction(self._on(region, each))) for each in rivals]

    def _on(self, region: Region, rival: Region) -> list[Expr]:
        return [each for each in rival.conditions if each.symbols <= region.point.keys()]

    def _lost(self, region: Region, rivals: list[Region]) -> Point | None:
        """A call that the region accepts and no rival does. Raises Undecided."""
        if any(region.conditions.keys() >= set(self._on(region, each)) for each in rivals):
            return None
        conditions = [*region.conditions, *self._outside(region, rivals)]
        found = self._solver.find(conditions, region.point)
        return None if found is None else self._solver.closest(conditions, region.point) or found

    def _narrowings(self, region: Region) -> Iterator[pb.Change]:
        rivals = self._rivals(region, self._after)
        try:
            lost = self._lost(region, rivals)
        except Undecided:
            yield self._change("unknown", "the solver could not rule out a size that is lost")
            return
        if lost is None:
            return
        if not rivals:
            change = self._change("narrowed", "no graph takes inputs of these ranks", True)
            change.example.extend(region.call(lost))
            yield change
            return
        nearest = min(rivals, key=lambda each: self._remoteness(region, each, lost))
        base = [*region.conditions, *self._outside(region, [each for each in rivals if each is not nearest])]
        required, blamed = self._on(region, nearest), set()
        for condition in (each for each in required if each not in region.conditions):
            limit = self._limit(nearest, condition)
            # The clearest example breaks this condition and no other.
            others = [each for each in required if each is not condition]
            example = self._solver.closest([*base, *others, fails(condition)], region.point)
            if example is None and passes(condition, lost) is False:
                example = lost
            if example is not None and (limit.guard or limit.text) not in blamed:
                blamed.add(limit.guard or limit.text)
                change = self._change("narrowed", f"now needs {clip(limit.text, _MAX_TEXT)}", True, limit)
                change.example.extend(region.call(example))
                yield change

    def _limit(self, region: Region, condition: Expr) -> Limit:
        return self._run.limits[self._new.name, region.position, region.conditions[condition]]

    def _remoteness(self, region: Region, rival: Region, lost: Point) -> tuple[int, int, int]:
        """The graph to blame is the one that was meant to take the call, and not one compiled for one size."""
        failed = [self._limit(rival, each) for each in self._on(region, rival) if not passes(each, lost)]
        return sum(each.origin in ("static", "zero_one") for each in failed), len(failed), -rival.position

    def _widening(self, region: Region) -> pb.Change | None:
        try:
            gained = self._lost(region, self._rivals(region, self._before))
        except Undecided:
            return None
        if gained is None:
            return None
        change = self._change("widened", "accepts sizes that it did not")
        change.example.extend(region.call(gained))
        return change

    def _compiles(self, explained: bool) -> Iterator[pb.Change]:
        """More compiles are a regression, unless they came with more accepted sizes."""
        was, now = self._old.compiles, self._new.compiles
        if was != now:
            change = self._change(
                "compiles", f"{counted(now, 'compile')}, from {was}", now > was and not explained
            )
            if now > was:
                last = self._run.last_compiles[self._new.name]
                change.title += f"; the last because {last.note}"
                if last.HasField("place"):
                    change.cause.CopyFrom(last.place)
            yield change

    def _specializations(self) -> Iterator[pb.Change]:
        was = {self._new_name(name) for graph in self._old.graphs for name in graph.specialized}
        now = {
            name: position for position, graph in enumerate(self._new.graphs) for name in graph.specialized
        }
        for name in (each for each in now if each not in was):
            texts = (text for text in self._new.graphs[now[name]].accepts if text.startswith(f"{name} "))
            limit = self._run.limits.get((self._new.name, now[name], next(texts, "")))
            yield self._change("specialized", f"{name} is now specialized", limit=limit)
        for name in sorted(was - now.keys()):
            yield self._change("unspecialized", f"{name} is no longer specialized")

    def _new_name(self, size: str) -> str:
        tensor, shape, index = size.rpartition(".shape[")
        return self._renamed.get(tensor, tensor) + shape + index if shape else self._renamed.get(size, size)

    def _uncompared(self) -> Iterator[pb.Change]:
        known = {outline for region in self._before for outline in region.foreign}
        new = {
            text: region
            for region in self._after
            for outline, text in region.foreign.items()
            if outline not in known
        }
        for text, region in new.items():
            limit = self._run.limits[self._new.name, region.position, text]
            title = f"now needs {clip(text, _MAX_TEXT)}, which is on a value that the old run did not guard"
            yield self._change("unknown", title, limit=limit)
