"""What the processes of one run saw, as one observation."""

from __future__ import annotations

from collections.abc import Mapping

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker import launch


def join(by_process: Mapping[str, pb.Observation]) -> pb.Observation:
    """The main process's calls come first. Ranks compile alike, so they count as the one that compiled most."""
    parts = [by_process[name] for name in sorted(by_process, key=lambda name: name != launch.MAIN)]
    ranks, others = (
        [part for part in parts if part.HasField("rank") == is_rank] for is_rank in (True, False)
    )
    joined = pb.Observation(
        sites={site.key: site for part in reversed(parts) for site in part.sites}.values(),
        calls=[call for part in parts for call in part.calls],
        stopped_early=any(part.stopped_early for part in parts),
        graphs=sum(part.graphs for part in others) + max((part.graphs for part in ranks), default=0),
        graph_breaks=sum(part.graph_breaks for part in others)
        + max((part.graph_breaks for part in ranks), default=0),
        entry=next((part.entry for part in sorted(parts, key=lambda part: not part.calls) if part.entry), ""),
        is_large=any(part.is_large for part in parts),
        counted_calls=max((part.counted_calls for part in parts), default=0),
        quiet_seconds=max((part.quiet_seconds for part in parts if part.calls), default=0),
        final_states={name: path for part in parts for name, path in part.final_states.items()},
        exit_status=next((part.exit_status for part in parts), 0),
    )
    for part in parts:
        for name, allowed in part.allowances.items():
            joined.allowances[name] = max(allowed, joined.allowances[name])
    return joined


def is_one_program(by_process: Mapping[str, pb.Observation]) -> bool:
    """Whether all calls were made by one process, or by the ranks of one launch."""
    calling = [part for part in by_process.values() if part.calls]
    return len(calling) <= 1 or len({part.rank for part in calling if part.HasField("rank")}) == len(calling)


def with_old_names(seen: pb.Observation, renamed: Mapping[str, str]) -> pb.Observation:
    """With the keys that its sites had before a change renamed their functions."""
    for site in seen.sites:
        site.key = renamed.get(site.key, site.key)
    for call in seen.calls:
        call.site = renamed.get(call.site, call.site)
    return seen


def same_calls(first: pb.Observation, again: pb.Observation, process: str) -> bool:
    """Whether a process that was run again has kept, at the same positions, the calls that it kept at first."""
    old, new = (
        [
            (call.position, call.site, call.form, list(call.leaves))
            for call in run.calls
            if call.kept and call.process == process
        ]
        for run in (first, again)
    )
    return old == new
