"""From the arguments of `repro` to a job's task, and from its answer to files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from shapediag._api.outputs import refuse_existing, require_writable
from shapediag_proto.errors import Error
from shapediag_proto.v1 import repro_pb2
from shapediag_proto.v1 import service_pb2 as pb

Place = str | os.PathLike[str] | None


def ask_for_reproducer(
    spec: pb.JobSpec, finding: str | None, script: Place, issue: Place, force: bool
) -> None:
    places = _places([script, issue])
    own = spec.script or spec.attribute.file
    if len({os.path.realpath(each) for each in places}) < len(places):
        raise Error(f"the script and the issue cannot both be written to {places[0]}")
    for place in places:
        require_writable(place)
        if own and os.path.realpath(own) == os.path.realpath(place):
            raise Error(f"{place} is the target; choose another name")
    refuse_existing(places, force)
    spec.repro.finding = (finding or "").encode(errors="replace").decode()


def write_reproducer(answer: repro_pb2.Reproducer, script: Place, issue: Place, force: bool) -> list[Path]:
    """The files that were written."""
    places = _places([script, issue]) if answer.script else []
    refuse_existing(places, force)
    for place, text in ((script, answer.script), (issue, answer.issue)):
        try:
            if place and places:
                Path(place).write_text(text, encoding="utf-8")
        except OSError as error:
            raise Error.from_os(f"write {place}", error) from None
    return places


def _places(given: Iterable[Place]) -> list[Path]:
    return [Path(each) for each in given if each]
