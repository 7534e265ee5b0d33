"""Applies --range and --static."""

from __future__ import annotations

from collections.abc import Sequence

from shapediag_proto.errors import Error
from shapediag_proto.v1.job_pb2 import ExportTask
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.exporting.limits import choose_example
from shapediag_server.exporting.session import Session
from shapediag_server.exporting.spaces import Space


def narrow(spaces: Sequence[Space], task: ExportTask, session: Session) -> None:
    known = [name for space in spaces for name in space.variables]
    for name in (*(each.name for each in task.ranges), *task.static):
        if not any(_named(space, name) for space in spaces):
            raise Error(
                f"there is no free size {name}; "
                + (f"the names are {listed(known, 12)}" if known else "eager mode lets none vary")
            )
    for space in spaces:
        for name in filter(None, (_named(space, each) for each in task.static)):
            if name in space.variables:
                space.fix(
                    name, dict(next(each for each in space.own if each.call == space.base).values)[name]
                )
        for wanted in task.ranges:
            if name := _named(space, wanted.name):
                own = space.variables[name]
                low, high = (
                    own.near(max(own.low, wanted.low) if own.low or wanted.low > 1 else 0),
                    min(own.high or wanted.high, wanted.high),
                )
                if low > high:
                    raise Error(f"eager mode accepts no {name} in {wanted.low}..{wanted.high}")
                own.low, own.high = low, high
                own.example = min(max(own.example, low), high - (high - low) % own.step)
                own.largest_tried = max(own.largest_tried, own.example)
                if low + own.step > high:
                    space.fix(name, low)
        choose_example(space, session)


def _named(space: Space, name: str) -> str:
    """A size is also known as `x.shape[0]`."""
    for (leaf, axis), size in space.sizes.items():
        if name == f"{leaf}.shape[{axis}]" and len(size.factors) == 1:
            return size.factors[0][0]
    return name if name in space.variables else ""
