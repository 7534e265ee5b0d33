"""Whether a run is better than another, or only looks it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import experiment_pb2
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.model.recompiles.breaks import breaks
from shapediag_server.analysis.wording.phrases import counted
from shapediag_server.experiments.files import parsed
from shapediag_server.experiments.records import RunRecord

_ALLOWANCES = {
    "suppress_errors": "it suppresses compile errors",
    "disable": "it turns compilation off",
    "static_shapes": "it turns dynamic shapes off",
    "stance": "it sets a stance under which calls run uncompiled",
    "force_backend": "it forces another backend",
    "skip_guards": "it skips guards",
}
# Each does more than the one before it, and less than any other backend.
_DEBUGGING_BACKENDS = ("'eager'", "'aot_eager'")


def repair_targets(run: RunRecord) -> list[Diagnosis]:
    """Its errors and warnings, then the notes that cost a compile."""
    return [each for each in run.diagnoses if each.severity != "note" or each.kind == "recompile"]


class Cost(NamedTuple):
    """Less is better, field by field."""

    failed: bool
    # Compiles that left their function to run eagerly.
    abandoned: int
    problems: int
    graphs: int
    graph_breaks: int

    @property
    def faults(self) -> tuple[int, ...]:
        """All but what only takes time."""
        return self.failed, self.abandoned, self.problems


def cost(run: RunRecord) -> Cost:
    seen = run.observation
    return Cost(run.failed, _abandoned(run), len(run.problems), seen.graphs, seen.graph_breaks)


def why_not_fixed(before: RunRecord, after: RunRecord, goals: list[Diagnosis]) -> str:
    """Why `after` has repaired none of the goals, which are findings of `before`. Empty if it may have.

    Where `gain` is empty too, only further calls can show whether it has.
    """
    if after.failed:
        same = {each.id for each in before.problems} & {each.id for each in after.problems[:1]}
        return f"{'it still fails' if same and before.failed else 'it fails'}: {after.failure}"
    if hiding := concealment(before, after):
        return f"{hiding}, which hides the problem"
    old, new = before.observation.graphs, after.observation.graphs
    # Calls on both sides of these judge them better than the warning does.
    counted_after = [each for each in after.problems if each.mechanism != "shortcut"]
    known = {each.id for each in before.problems if not before.failed}
    for each in (each for each in counted_after if each.kind == "unenforced_guard" and each.id not in known):
        return f"it adds a problem: {each.title}"
    if before.failed:
        # What passed the recompile limit may well remain as a warning.
        gravest = {goal.id for goal in goals[:1] if goal.kind not in ("recompile", "specialization")}
        stays = [each for each in counted_after if each.id in gravest]
        if _abandoned(after) and _abandoned(after) >= _abandoned(before):
            return "a compile still fails or reaches the recompile limit"
        return f"it runs, but {stays[0].title}" if stays else ""
    if any(each.kind == "wrong_result" for each in goals):
        return ""
    if new > old and not _abandoned(before):
        return f"it takes {counted(new, 'graph')}, and {old} before"
    if not goals:
        return f"it adds a problem: {counted_after[0].title}" if counted_after else ""
    left = [each for each in repair_targets(after) if each.mechanism != "shortcut"]
    # A size that is still specialized at the same line is not mended by saying so once less, or in other words.
    # Another size that never varies may be specialized there all along.
    harmless = {each.title for each in before.diagnoses if each.severity == "note" and each not in goals}
    specialized = {
        _line(each)
        for each in after.diagnoses
        if each.kind == "specialization" and each.title not in harmless
    }
    mended = [each for each in goals if each.kind != "specialization" or _line(each) not in specialized]
    if not _by_mechanism(goals) - _by_mechanism(left) or not mended:
        return f"the finding stays: {goals[0].title}"
    if new >= old and len(counted_after) >= len(before.problems) and _abandoned(after) >= _abandoned(before):
        return f"another finding takes its place: {left[0].title}" if left else "it saves no graph"
    return ""


def gain(before: RunRecord, after: RunRecord) -> str:
    """What the two runs themselves show to be better. Empty if nothing."""
    old, new = before.tally, after.tally
    if before.failed:
        made = [counted(new.graphs, "graph")] * bool(new.graphs and not new.exports)
        return f"it failed, and now {'exports' if new.exports else 'runs'}" + "".join(
            f" with {each}" for each in made
        )
    said = [f"{counted(old.graphs, 'graph')} to {new.graphs}"] if 0 < new.graphs < old.graphs else []
    said += [f"{counted(old.graph_breaks, 'graph break')} to {new.graph_breaks}"] * (
        new.graph_breaks < old.graph_breaks
    )
    said += ["the recompile limit is no longer reached"] * (
        _abandoned(after, "limit") < _abandoned(before, "limit")
    )
    said += ["a compile no longer fails"] * (
        _abandoned(after, "error", "refused") < _abandoned(before, "error", "refused")
    )
    recorded = [
        sum(len(each.event_ids("cuda_graph")) for each in run.program.processes) for run in (before, after)
    ]
    said += [f"{counted(recorded[0], 'CUDA graph')} to {recorded[1]}"] * (0 < recorded[1] < recorded[0])
    return ", and ".join(said)


def concealment(before: RunRecord, after: RunRecord) -> str:
    """How it does away with a problem by compiling less, or by asking for less."""
    return next(_concealments(before, after), "")


def _concealments(before: RunRecord, after: RunRecord) -> Iterator[str]:
    old, new = before.observation, after.observation
    for name, allowed in old.allowances.items():
        if new.allowances.get(name, 0) > allowed:
            yield _ALLOWANCES.get(name, f"it raises {name}")
    had_some = old.graphs or (before.failed and before.program.compiles)
    if had_some and not (after.failed or new.graphs or after.tally.exports or _only_traces(before)):
        yield "nothing is compiled or exported any more"
    for key, site in before.sites.items():
        if key in after.sites:
            if (now := after.sites[key]).is_outer and not now.inner and not after.failed:
                yield f"{site.function} is no longer compiled"
            for each in now.inner or [now]:
                yield from _weakened(site, each)
        elif not after.failed and after.sites.keys() <= before.sites.keys():
            yield f"{site.function} is no longer {'exported' if site.is_export else 'compiled'}"
    isolated = [
        each
        for key, each in after.sites.items()
        if _is_isolated(each) > _is_isolated(before.sites.get(key, each))
    ]
    if isolated and not (
        (before.failed or reaches_limit(before)) and all(each.can_isolate for each in isolated)
    ):
        yield "it counts the same recompiles apart with isolate_recompiles"
    is_limited = reaches_limit(before) and not any(map(_is_isolated, after.sites.values()))
    if is_limited and (count := _most_compiles(after)) > _most_compiles(before) > 0:
        yield f"it gets around the recompile limit and compiles one function {count} times"
    if new.graph_breaks > old.graph_breaks and (not before.failed or _breaks_anew(before, after)):
        yield "it adds a graph break"
    needed, had = _marked(before), _marked(after, every=True)
    compiled = {each.function for each in after.program.compiles if each.has_guards}
    for (function, size), was_free in needed.items():
        if function in compiled and had.get((function, size)) in ((None, False) if was_free else (None,)):
            yield f"it makes {size} static, which was declared dynamic"
    if any(each.is_outer for each in after.sites.values()) and not after.failed:
        # The new function has other names for its inputs, so they can only be counted.
        earlier = {each.function for each in before.program.compiles} & compiled
        gone = [
            size for (function, size), was_free in needed.items() if was_free and function not in compiled
        ]
        is_all_dynamic = all(each.options.get("dynamic") == "True" for each in after.sites.values())
        kept = had if is_all_dynamic else _marked(after)
        if len(gone) > sum(is_free for (function, _), is_free in kept.items() if function not in earlier):
            yield f"it makes {gone[0]} static, which was declared dynamic"


def symbolic_sizes(run: RunRecord, but_not_in: RunRecord | None = None) -> set[str]:
    """The inputs' sizes and ints that got a symbol in some compile, except those that do in the other run too."""
    others = _marked(but_not_in, every=True) if but_not_in else {}
    return {size for function, size in _marked(run, every=True) if (function, size) not in others}


def reaches_limit(run: RunRecord) -> bool:
    return bool(_abandoned(run, "limit"))


def _only_traces(run: RunRecord) -> bool:
    """Whether make_fx made all its graphs, which are not counted."""
    return {each.row.entry for each in run.program.compiles} == {"make_fx"}


def _most_compiles(run: RunRecord) -> int:
    """Of one function in one process."""
    made = (each for each in run.program.compiles if each.has_guards and each.row.entry == "compile")
    return max(
        Counter((each.trace.name, each.function, each.row.definition) for each in made).values(), default=0
    )


def _is_isolated(site: experiment_pb2.ObservedSite) -> bool:
    return site.options.get("isolate_recompiles", "False") not in ("False", "None", "0")


def _stages(site: experiment_pb2.ObservedSite) -> int:
    backend = site.options.get("backend")
    return _DEBUGGING_BACKENDS.index(backend) if backend in _DEBUGGING_BACKENDS else len(_DEBUGGING_BACKENDS)


def _weakened(old: experiment_pb2.ObservedSite, new: experiment_pb2.ObservedSite) -> Iterator[str]:
    if new.options.get("disable") == "True" != old.options.get("disable"):
        yield "it turns compilation off"
    if new.options.get("dynamic") == "False" != old.options.get("dynamic"):
        yield "it turns dynamic shapes off"
    if new.options.get("recompile_limit", "None") not in ("None", old.options.get("recompile_limit")):
        yield "it raises recompile_limit"
    if _stages(new) < _stages(old):
        yield f"it changes the backend to {new.options['backend']}"
    wanted = old.dynamic_sizes if old.exported else sum(each.how != "AUTO" for each in old.declared)
    if new.exported and new.dynamic_sizes < wanted:
        yield "it makes a size static that was declared dynamic"


def _breaks_anew(before: RunRecord, after: RunRecord) -> bool:
    """A run that gets further may meet breaks that were always there. Those are away from the change."""
    if any(each.options.get("fullgraph") == "True" for each in before.sites.values()):
        return True
    changes = after.files.changes_from(before.files)
    causes = {each.cause.place.function for each in before.problems[:1] if each.cause and each.cause.place}
    old, new = (
        [each.place for one in run.program.compiles for each in breaks(one) if each.place]
        for run in (before, after)
    )
    for place in new:
        if place.source.strip() not in {each.source.strip() for each in old}:
            edited = any(
                each.is_at(place.file) and each.rewrites(each.old_line(place.line)) for each in changes
            )
            if edited or place.function in causes:
                return True
    python = (each for each in changes if each.path.endswith(".py"))
    return any(_graph_breaking_names(each.after) > _graph_breaking_names(each.before) for each in python)


def _graph_breaking_names(source: bytes | None) -> int:
    """How often it names a function of torch's that breaks a graph, which it does where the code is called."""
    try:
        names = (getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(parsed(source)))
    except (SyntaxError, ValueError):
        return 0
    return sum(name in ("disable", "disallow_in_graph", "graph_break", "skip_frame") for name in names)


def _marked(run: RunRecord, every: bool = False) -> dict[tuple[str, str], bool]:
    """The sizes that were marked dynamic, or else `every` symbolic one, and whether each must or did stay free."""
    found: dict[tuple[str, str], bool] = {}
    for compiled in (each for each in run.program.compiles if each.row.entry == "compile" and each.owns_env):
        env = compiled.env
        for name in (each for each in env.births if every or env.asked_by_name(each)):
            free = bool(env.resolve(Expr.symbol(name)).symbols) or (not every and compiled.was_cut_short)
            for source in env.sources(name)[: None if every else 1]:
                key = compiled.function, env.spell(source)
                found[key] = found.get(key, False) or free
    return found


def _abandoned(run: RunRecord, *outcomes: str) -> int:
    """The compiles that left their function to run eagerly."""
    wanted = outcomes or ("error", "limit", "refused")
    return sum(each.end.outcome in wanted and not each.row.parent for each in run.program.compiles)


def _line(diagnosis: Diagnosis) -> object:
    place = diagnosis.cause and diagnosis.cause.place
    return (place.file, place.source) if place else diagnosis.title


def _by_mechanism(diagnoses: Iterable[Diagnosis]) -> Counter[tuple[str, str, bool]]:
    """A branch that recompiles for each size is another fault than one that has a graph for each way."""
    return Counter(
        (each.kind, each.mechanism, each.mechanism == "branch" and len(each.compiles) > 1)
        for each in diagnoses
    )
