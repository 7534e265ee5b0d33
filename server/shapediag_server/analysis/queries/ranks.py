"""Where the ranks of a run compiled differently."""

from __future__ import annotations

from collections import defaultdict

from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries.compiles import summaries
from shapediag_server.analysis.wording.phrases import counted, listed

_MAX_DIFFERENCES = 8


def rank_differences(program: Program) -> list[out.Step]:
    """Ranks that compile different graphs can wait for each other's collectives for ever."""
    ranks = [each.name for each in program.processes if each.name.startswith("rank")]
    if not ranks:
        return []
    counts: dict[tuple[str, object], dict[str, int]] = defaultdict(lambda: dict.fromkeys(ranks, 0))
    holders: dict[tuple[str, object], dict[str, out.Place]] = defaultdict(dict)
    for compiled, summary in program.view(summaries).items():
        if (rank := compiled.trace.name) not in ranks:
            continue
        code = summary.definition.file, summary.definition.line
        counts[summary.function, code][rank] += 1
        specializations = [
            (f"{each.name} == {each.became}", each.location)
            for each in summary.symbols
            if each.became.isdigit()
        ]
        guards = [(each.text, each.location) for each in summary.guards if each.origin != "layout"]
        for text, place in sorted([*guards, *specializations], key=lambda each: each[0]):
            holders[text, code].setdefault(rank, place)
    differences = [
        out.Step(
            note=f"{function} was compiled "
            + listed([f"{counted(n, 'time')} by {rank}" for rank, n in by_rank.items()], 6)
        )
        for (function, _), by_rank in counts.items()
        if len(set(by_rank.values())) > 1
    ]
    for (text, _), by_place in holders.items():
        if len(by_place) < len(ranks):
            note = f"only {listed(list(by_place))} guard{'s' * (len(by_place) == 1)} on {text}"
            differences.append(out.Step(place=next(iter(by_place.values())), note=note))
    if more := differences[_MAX_DIFFERENCES:]:
        differences[_MAX_DIFFERENCES:] = [out.Step(note=f"and {counted(len(more), 'more difference')}")]
    return differences
