"""The rows of the table of guards."""

from __future__ import annotations

from shapediag_proto.v1 import report_pb2, sizes_pb2


def places(report: report_pb2.Report, sizes: sizes_pb2.Sizes) -> dict[str, list[report_pb2.Place]]:
    """By guard id. The two ends of a range may come from different lines."""
    found = {
        guard.id: {(guard.location.file, guard.location.line): guard.location}
        for each in report.compiles
        for guard in each.guards
    }
    for graph in sizes.compiles:
        limits = [*(each for dimension in graph.dimensions for each in dimension.limits), *graph.conditions]
        named = [(each.guard, each.location) for each in limits if each.origin != "zero_one"]
        for guard, place in (*named, *((each.id, each.location) for each in graph.guards)):
            if guard in found and place.file:
                found[guard].setdefault((place.file, place.line), place)
    return {guard: list(each.values()) for guard, each in found.items()}
