"""Places as a report holds them."""

from __future__ import annotations

from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.model.places import Place


def located(place: Place | None) -> out.Place | None:
    if place is None:
        return None
    return out.Place(
        file=place.file,
        line=place.line,
        function=place.function,
        source=place.source,
        column=place.column,
        end_column=place.end_column,
        library=place.library,
        source_changed=place.source_changed,
    )


def step(place: Place | None, note: str) -> out.Step:
    return out.Step(place=located(place), note=note)
