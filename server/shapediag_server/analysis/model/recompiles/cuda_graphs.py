"""The CUDA graphs that one compile came to need: one for each size of each piece that is captured."""

from __future__ import annotations

from dataclasses import dataclass

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model.compiles import Compile


@dataclass(frozen=True)
class CudaGraphs:
    compile: Compile
    # The distinct keys of the piece that has most of them, each with its event, in order of arrival.
    keys: dict[tuple[int, ...], int]
    # Of all pieces, the backward graph's included.
    total: int

    @property
    def last(self) -> pb.CudaGraph:
        return self.compile.trace.event(max(self.keys.values())).cuda_graph

    @property
    def are_too_many(self) -> bool:
        """By the limit at which torch logs a warning, unless the user has chosen the sizes."""
        return 0 < self.last.warn_limit < len(self.keys) and not self.last.listed

    def varying(self) -> list[tuple[str, list[int]]]:
        """For each int that varies: its symbol, where only one had that value in the first call, and its values."""
        env, found = self.compile.env, []
        for values in zip(*self.keys, strict=False):
            alike = [name for name, hint in env.hints.items() if hint == values[0] and not env.target(name)]
            if len(set(values)) > 1:
                found.append((alike[0] if len(alike) == 1 else "", sorted(set(values))))
        return found


def cuda_graphs(compiled: Compile) -> CudaGraphs | None:
    pieces: dict[tuple[bool, int], dict[tuple[int, ...], int]] = {}
    for event_id, event in compiled.trace.events("cuda_graph", compile=compiled.id):
        fact = event.cuda_graph
        pieces.setdefault((fact.backward, fact.piece), {}).setdefault(tuple(fact.key), event_id)
    if not pieces:
        return None
    most = max((pieces[each] for each in sorted(pieces)), key=len)
    return CudaGraphs(compiled, most, sum(map(len, pieces.values())))
