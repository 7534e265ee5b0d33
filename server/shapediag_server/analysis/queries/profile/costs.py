"""Every stretch of symbolic reasoning in a trace, each counted once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import trace_pb2 as pb

# How often the recorder looks at what sympy is doing.
_SAMPLE_NS = 250_000_000


@dataclass
class Cost:
    event: pb.Event
    step: str
    expression: int
    # Its own time, with that of its repeats.
    self_ns: int
    # From its start to `event.time_ns`, with the steps inside it.
    elapsed_ns: int
    calls: int = 1
    # Estimated from samples, and not timed.
    sampled: bool = False
    # It had not ended when the trace did.
    unfinished: bool = False


def costs(trace: Trace) -> list[Cost]:
    """In the order in which they ended."""
    timed = {}
    for event_id, event in trace.events("simplification"):
        fact = event.simplification
        timed[event_id] = Cost(event, fact.step, fact.before, fact.self_ns, fact.elapsed_ns)
    for repeats in trace.record.repeats:
        if cost := timed.get(repeats.event):
            cost.self_ns += repeats.self_ns
            cost.calls += repeats.count
    by_compile = defaultdict(list)
    for cost in timed.values():
        by_compile[cost.event.compile].append(cost)
    found = list(timed.values())
    for compile_id in range(1, len(trace.record.compiles) + 1):
        found += _sampled(trace, compile_id, by_compile[compile_id])
    return sorted(found, key=lambda each: each.event.time_ns)


def _sampled(trace: Trace, compile_id: int, timed: list[Cost]) -> Iterator[Cost]:
    """What the samples add: work that nothing times, and a step that never ended."""
    samples = list(trace.events("activity", compile=compile_id))
    untimed: list[Cost] = []
    previous = 0
    for event_id, event in samples:
        fact = event.activity
        if fact.elapsed_ns:
            continue
        last = untimed[-1] if untimed else None
        if last and previous == event_id - 1 and (last.step, last.expression) == (fact.step, fact.expression):
            # With no event between two samples of the same work, it went on all the while.
            last.self_ns = last.elapsed_ns = last.elapsed_ns + max(event.time_ns - last.event.time_ns, 0)
            last.event = event
        else:
            untimed.append(Cost(event, fact.step, fact.expression, _SAMPLE_NS, _SAMPLE_NS, 0, sampled=True))
        previous = event_id
    yield from untimed
    if not samples or trace.event_ids("compile_end", compile=compile_id):
        return
    event_id, event = samples[-1]
    fact = event.activity
    if not fact.elapsed_ns:
        untimed[-1].unfinished = not any(
            each.compile == compile_id for each in trace.record.events[event_id:]
        )
        return
    inside = [each for each in timed if each.event.time_ns > event.time_ns - fact.elapsed_ns]
    later = (each for each in inside if each.event.time_ns >= event.time_ns)
    if not any((each.step, each.expression) == (fact.step, fact.expression) for each in later):
        own = fact.elapsed_ns - sum(each.self_ns for each in inside if each.event.time_ns <= event.time_ns)
        yield Cost(event, fact.step, fact.expression, max(own, 0), fact.elapsed_ns, unfinished=True)
