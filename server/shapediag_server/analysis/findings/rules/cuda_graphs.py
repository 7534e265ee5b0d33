"""recompile: a dynamic graph needs a CUDA graph of its own for each size. No guard fails."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, compose
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.suggestions import Advice, Setting
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.cuda_graphs import CudaGraphs, cuda_graphs
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed

_SETTINGS = "torch._inductor.config.triton"
_SHOWN = 3


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    # The graphs on both sides of a break, and those of a recompile, get their sizes from one call.
    by_call: dict[object, list[CudaGraphs]] = {}
    for found in filter(None, map(cuda_graphs, program.compiles)):
        if found.are_too_many:
            trace = found.compile.trace
            call = places.line_key(places.call_place(trace, found.compile.id))
            by_call.setdefault((trace.name, call), []).append(found)
    for group in by_call.values():
        yield _per_size(max(group, key=lambda each: len(each.keys)), group)


def _per_size(most: CudaGraphs, group: list[CudaGraphs]) -> Diagnosis:
    compiled, total = most.compile, sum(each.total for each in group)
    trace, count = compiled.trace, len(most.keys)
    return compose(
        "recompile",
        "cuda_graphs",
        f"{compiled.function} needs a CUDA graph of its own for each of {count} sizes",
        parts.blame(trace, places.call_place(trace, compiled.id), "passes sizes that keep changing"),
        parts.concerning(trace, *(each.compile.id for each in group)),
        parts.fact(trace, max(most.keys.values())),
        _sizes(most),
        f"with the other graphs that this call runs, that makes {total}" if total > count else None,
        "no guard fails, but each new size is warmed up and recorded before it is replayed, and its graph is kept",
        _remedies(most),
        severity="warning",
        subject=compiled.function,
    )


def _sizes(graphs: CudaGraphs) -> Iterator[Part]:
    for symbol, values in graphs.varying()[:_SHOWN]:
        name = names.symbol(graphs.compile.env, symbol) if symbol else "a size"
        yield f"{name} took {len(values)} values, up to {values[-1]}: {listed(map(str, values), 6)}"


def _remedies(graphs: CudaGraphs) -> Iterator[Part]:
    yield Advice(f"pad the inputs to at most {graphs.last.warn_limit} fixed sizes")
    first = tuple(key[0] if len(key) == 1 else key for key in itertools.islice(graphs.keys, _SHOWN))
    yield Setting(
        f"{_SETTINGS}.cudagraph_capture_sizes",
        repr(first),
        when="with your most frequent sizes in place of these",
        cost="other sizes run without a CUDA graph",
    )
    yield Setting(
        f"{_SETTINGS}.cudagraph_skip_dynamic_graphs", "True", cost="what has a dynamic size runs without one"
    )
