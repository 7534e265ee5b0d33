"""What the expressions of a statement held in eager mode."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import libcst as cst

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.editing.spots import Spot
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.screening import Screens

Value = pb.Sample.Value
Scope = Mapping[str, int]


@dataclass(frozen=True)
class Sampled:
    """A spot, and the runs of its statement. There are none if it does not run inside the compiled code."""

    spot: Spot
    samples: Sequence[pb.Sample] = ()

    def seen(self, node: cst.CSTNode | None) -> list[tuple[Value, Scope]]:
        """Each value that the expression had, with the sizes that were in scope."""
        if isinstance(node, cst.Integer):
            return [(Value(kind="int", sizes=[node.evaluated_value]), each.scope) for each in self.samples]
        position = self.spot.source.position(node) if node else None
        return [
            (value, sample.scope)
            for sample in self.samples
            for value in sample.values
            if tuple(value.position) == position
        ]

    def first(self, node: cst.CSTNode | None) -> Value | None:
        return next((value for value, _ in self.seen(node)), None)

    def kind(self, node: cst.CSTNode | None) -> str:
        """As Value.kind. Empty if it is not known."""
        constants = {cst.Integer: "int", cst.Float: "float", cst.Tuple: "other", cst.List: "other"}
        value = self.first(node)
        if isinstance(node, cst.Attribute) and node.attr.value == "shape" and not value:
            return "other"
        return value.kind if value else constants.get(type(node), "")  # type: ignore[arg-type]

    def rank(self, node: cst.CSTNode | None) -> int | None:
        """None unless it is a tensor, always of one rank."""
        ranks = {len(value.sizes) if value.kind == "tensor" else None for value, _ in self.seen(node)}
        return ranks.pop() if len(ranks) == 1 else None


def sample(screens: Screens, files: Files, spots: Sequence[Spot]) -> list[Sampled]:
    lines, found = defaultdict(list), defaultdict(list)
    for spot in spots:
        lines[spot.source.path].append(_line(spot))
    for each in screens.sample(files, lines) if lines else ():
        found[each.file, each.line].append(each)
    return [Sampled(spot, found[os.path.realpath(spot.source.path), _line(spot)]) for spot in spots]


def _line(spot: Spot) -> int:
    return spot.source.span(spot.statement).start.line
