"""What is to be exported: for each space, its programs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.exporting.spaces import Linear, Point, Space, Values


@dataclass(eq=False)
class Program:
    example: dict[str, int]
    static: tuple[str, ...] = ()
    size_oblivious: bool = False
    # The conditions that tracing gave; and the sizes at whose value 1 it was found wrong.
    conditions: list[str] = field(default_factory=list)
    not_one: list[str] = field(default_factory=list)
    # Gives the first of `conditions` that a point fails, or "".
    failed: Callable[[Point], str] = lambda point: ""
    traced: pb.ExportReply = field(default_factory=pb.ExportReply)
    # The file with the recording of its export.
    trace: str = ""

    @property
    def exists(self) -> bool:
        return self.traced.status == pb.ExportReply.PASSED

    @property
    def requires(self) -> list[str]:
        return [*(f"{name} >= 2" for name in self.not_one), *self.conditions]

    def refusal(self, point: Point) -> str:
        """The condition that keeps it from serving that call, or nothing."""
        values = dict(point.values)
        specialized = (
            f"{name} == {self.example[name]}" for name in self.static if values[name] != self.example[name]
        )
        return [
            *specialized,
            *(f"{name} >= 2" for name in self.not_one if values[name] < 2),
            self.failed(point),
        ][0]


@dataclass(eq=False)
class Part:
    space: Space
    points: list[Point]
    programs: list[Program] = field(default_factory=list)
    # Other parts whose calls its programs serve.
    also: list[Part] = field(default_factory=list)
    # What went wrong with more of its sizes dynamic.
    why_static: str = ""
    # How each of its points went through the saved file.
    compared: dict[Point, pb.ExportReply] = field(default_factory=dict)

    def program_for(self, point: Point) -> Program | None:
        return next((each for each in self.programs if not each.refusal(point)), None)

    @property
    def sums(self) -> dict[Linear, str]:
        """A name for each size that is a sum of others, since no Dim can be derived from two."""
        found = dict.fromkeys(each for each in self.space.sizes.values() if len(each.factors) > 1)
        return {
            each: "_plus_".join(name for name, _ in each.factors) + f"_{at}" * (len(found) > 1)
            for at, each in enumerate(found, 1)
        }

    def with_sums(self, values: Values) -> dict[str, int]:
        return {**values, **{name: each.at(values) for each, name in self.sums.items()}}
