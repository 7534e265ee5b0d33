"""`sweep --repro`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from shapediag._api.client import Client
from shapediag._api.reproducing import ask_for_reproducer, write_reproducer
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1.sweep_pb2 import Sweep


def reproduce_groups(sweep: Sweep, specs: Mapping[str, pb.JobSpec], folder: Path) -> Iterator[str]:
    """Write a script for the first model of each group that has a finding, and say how each went."""
    rows = {row.name: row for row in sweep.rows}
    with Client() as client:
        for name in (group.models[0] for group in sweep.groups if rows[group.models[0]].HasField("cause")):
            path = folder / f"{re.sub(r'[^A-Za-z0-9]+', '_', name.removesuffix('.py')).strip('_')}_repro.py"
            try:
                folder.mkdir(exist_ok=True)
                ask_for_reproducer(specs[name], rows[name].cause.id, path, None, force=False)
                answer = client._answer(specs[name], {}).reproducer
                outcome = (
                    f"wrote {path}" if write_reproducer(answer, path, None, force=False) else answer.reason
                )
            except (Error, OSError) as error:
                outcome = str(error).replace("--force replaces it", "remove it to have it written again")
            yield f"{name}: {outcome}"
