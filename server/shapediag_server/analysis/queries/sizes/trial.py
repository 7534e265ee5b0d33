"""`sizes --try`: whether a call with other sizes would reuse a graph."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from shapediag_proto.arguments import format_argument, format_call, format_ranges
from shapediag_proto.v1 import sizes_pb2 as pb
from shapediag_server.analysis.model.compiles import FROM_INPUTS, Condition
from shapediag_server.analysis.model.export import exports
from shapediag_server.analysis.model.export.exports import RUNTIME_ASSERT
from shapediag_server.analysis.model.export.runtimes import FILTER
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.caveats import caveats
from shapediag_server.analysis.queries.nearest import did_you_mean
from shapediag_server.analysis.queries.sizes.calls import Call, Given, Meeting
from shapediag_server.analysis.queries.sizes.functions import (
    Entry,
    Function,
    Input,
    functions,
    limit,
    origin,
)
from shapediag_server.analysis.queries.sizes.links import Links
from shapediag_server.analysis.queries.sizes.spans import Span
from shapediag_server.analysis.queries.sizes.summary import view_notes
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.analysis.wording.runtimes import runtime_names
from shapediag_server.symbolic.solving import UNBOUNDED, Solver, Undecided, passes
from shapediag_server.torchtext import sources

ACCEPTED, REJECTED, UNKNOWN = "accepted", "rejected", "unknown"


def try_sizes(
    program: Program, arguments: Sequence[pb.Argument], within: str = "", seconds: float | None = None
) -> pb.Trial:
    """`within` is a function's name, or the id of the compile whose call supplies the other inputs."""
    given = _given(arguments)
    highs = {sources.spell(each.name): tuple(each.highs or each.sizes) for each in arguments}
    trial, solver = pb.Trial(complete=program.complete, caveats=caveats(program)), Solver(seconds)
    chosen = select(program, within)
    for function in chosen:
        attempts = [each for each in function.attempts if each.label == within] or function.attempts
        if fitting := [each for each in attempts if _fits(each, given)]:
            trial.functions.append(
                _try_function(function, fitting, given, solver)
                if highs == given
                else _try_ranges(function, fitting, given, highs, solver)
            )
    if not trial.functions:
        if program.complete or any(entry.call_inputs for each in chosen for entry in each.attempts):
            raise QueryError(_misfit(chosen, given))
        trial.verdict, trial.reason = UNKNOWN, "the trace ends before any input was recorded"
    elif len({each.verdict for each in trial.functions}) == 1:
        trial.verdict, trial.reason = trial.functions[0].verdict, trial.functions[0].reason
        trial.unchecked = trial.functions[0].unchecked
    else:
        trial.verdict = UNKNOWN
        trial.reason = "several functions have these inputs, and their answers differ; name one, or a compile"
    return trial


def select(program: Program, within: str) -> list[Function]:
    every = functions(program)
    chosen = [
        each
        for each in every
        if not within
        or any(within in (entry.label, entry.compile.function, each.name) for entry in each.attempts)
    ]
    if within and not chosen:
        known = [f"{each.attempts[0].compile.function} ({each.attempts[0].label})" for each in every]
        raise QueryError(
            f"the trace has no function or compile {within}; it has {listed(known, 12) or 'none'}"
        )
    return chosen


def inputs_text(chosen: Sequence[Function]) -> str:
    listings = []
    for function in chosen:
        latest = {(i.name, len(i.recorded)): i for entry in function.attempts for i in entry.call_inputs}
        if words := [format_argument(each.name, each.recorded) for each in latest.values()]:
            listings.append(f"{function.name} has {listed(words, 12)}")
    more = f"; and {len(listings) - 8} more functions" if listings[8:] else ""
    return (
        "; ".join(listings[:8]) + more
        or "no function with a tensor or an int input was compiled while recording"
    )


def _given(arguments: Sequence[pb.Argument]) -> Given:
    given: dict[str, tuple[int, ...]] = {}
    for each in arguments:
        name = sources.spell(each.name)
        if name in given:
            raise QueryError(f"{name} is given twice")
        if any(abs(size) >= UNBOUNDED for size in (*each.sizes, *each.highs)):
            raise QueryError(f"{format_ranges(each)} is too large")
        if len(each.highs) not in (0, len(each.sizes)):
            raise QueryError(f"each size of {name} needs a highest value, or none does")
        if any(low > high for low, high in zip(each.sizes, each.highs, strict=False)):
            raise QueryError(f"{format_ranges(each)} has an empty range")
        given[name] = tuple(each.sizes)
    if not given:
        raise QueryError("name at least one input with its sizes, such as x=4x17")
    return given


def _takes(entry_input: Input, name: str, sizes: tuple[int, ...]) -> bool:
    same_rank = entry_input.name == name and len(entry_input.recorded) == len(sizes)
    return same_rank and not (entry_input.is_tensor and min(sizes) < 0)


def _fits(entry: Entry, given: Given) -> bool:
    return all(any(_takes(each, *argument) for each in entry.call_inputs) for argument in given.items())


def _misfit(chosen: Sequence[Function], given: Given) -> str:
    every = [each for function in chosen for entry in function.attempts for each in entry.call_inputs]
    problem = f"no one call had {listed(list(given))} together"
    for name, sizes in given.items():
        named = [each for each in every if each.name == name]
        if not named:
            problem = f"no compiled graph uses an input named {name}{did_you_mean(name, (each.name for each in every))}"
        elif not any(len(each.recorded) == len(sizes) for each in named):
            rank = counted(len(named[-1].recorded), "dimension")
            problem = f"{name} has {rank}, not {len(sizes)}" if named[-1].is_tensor else f"{name} is an int"
        elif not any(_takes(each, name, sizes) for each in named):
            problem = f"{name} is a tensor, and a size cannot be negative"
    return f"{problem}; {inputs_text(chosen)}"


def _recorded(fitting: list[Entry]) -> Entry:
    return ([each for each in fitting if each.has_guards] or fitting)[-1]


def _linked(function: Function, recorded: Entry, given: Given) -> Call:
    return Call(recorded, Links(function, recorded, given).complete(given))


def _try_ranges(
    function: Function, fitting: list[Entry], lows: Given, highs: Given, solver: Solver
) -> pb.FunctionTrial:
    recorded = _recorded(fitting)
    span = Span(recorded, links := Links(function, recorded, lows), lows, highs)
    asked = [pb.Argument(name=name, sizes=lows[name], highs=highs[name]) for name in lows]
    followers = [each.name for each in links.moved if each.name not in lows]
    trial = pb.FunctionTrial(function=function.name, verdict=UNKNOWN, call=asked, followers=followers)
    # A call that no graph accepts settles the matter. Failing that, one that only a graph in doubt does.
    sure = [each for each in function.cache if not _doubt_about_reuse(function, each, span.call)]
    try:
        found = span.outside(function.cache, solver) or span.outside(sure, solver)
    except Undecided:
        found = None
        trial.reason = f"the solver could not decide whether each call in {format_call(asked)} is accepted"
    if found:
        one = _try_function(function, fitting, found, solver)
        named = format_call(one.call[: len(found)])
        if one.verdict != ACCEPTED:
            one.reason = f"{format_call(asked)} holds {named}, and {one.reason}"
            return one
        trial.reason = (
            f"{named} is accepted, but the trace cannot show that of each call in {format_call(asked)}"
        )
    elif not trial.reason:
        with contextlib.suppress(Undecided):
            trial.compile = next((each.label for each in sure if not span.outside([each], solver)), "")
        graphs = f"graph {trial.compile}" if trial.compile else "some graph"
        trial.verdict = ACCEPTED
        trial.reason = f"{graphs} of {function.name} accepts each call in {format_call(asked)}"
        trial.reason += f", if {listed(followers)} changed along with it" * bool(followers)
        trial.notes.extend(dict.fromkeys(note for each in sure for note in view_notes(each)))
    return trial


def _try_function(function: Function, fitting: list[Entry], given: Given, solver: Solver) -> pb.FunctionTrial:
    call = _linked(function, _recorded(fitting), given)
    trial = _try_call(function, fitting, call, given, solver)
    if followers := [each for each in trial.call if each.name in call.given and each.name not in given]:
        trial.followers.extend(each.name for each in followers)
        trial.reason += f", with {format_call(followers, 3)} to match"
        trial.notes.append(
            f"a graph ties {listed(trial.followers)} to {listed(given)}; name an input to set it"
        )
    return trial


def _try_call(
    function: Function, fitting: list[Entry], call: Call, given: Given, solver: Solver
) -> pb.FunctionTrial:
    compiled = [each for each in fitting if each.has_guards]
    inputs = sorted(call.sizes, key=lambda each: each.name not in given)
    trial = pb.FunctionTrial(function=function.name, call=_arguments(call, inputs))
    meetings = [call.meet(entry) for entry in reversed(function.cache)]
    running = next((each for each in meetings if each.accepted or each.unchecked), None)
    if running and running.unchecked:
        needed = names.condition(min(running.failed, key=_simplicity), 80)
        trial.verdict, trial.unchecked, trial.compile = UNKNOWN, True, running.entry.label
        trial.reason = (
            f"graph {trial.compile} of {function.name} holds only for {needed}, and nothing checks that"
        )
        trial.refusals.append(_refusal(running, call))
        trial.notes.extend(_unchecked_notes(running.entry, call))
        return trial
    accepting = running.entry if running else None
    if accepting:
        doubt = _doubt_about_reuse(function, accepting, call)
        trial.verdict, trial.compile = UNKNOWN if doubt else ACCEPTED, accepting.label
        trial.reason = f"graph {accepting.label} of {function.name} accepts it" + (doubt and f", but {doubt}")
        trial.notes.extend(view_notes(accepting))
        if any(each.other for each in meetings) and len(fitting) > 1:
            trial.notes.append(f"everything but sizes is as in the call that compiled {call.recorded.label}")
        return trial
    doubt = _doubt_about_refusal(function, meetings, compiled[:-1], given)
    trial.verdict, trial.reason = UNKNOWN if doubt else REJECTED, doubt or _refusal_reason(function, meetings)
    refused = [each for each in meetings if each.refused]
    # A graph that was compiled for one size is rarely the one that the user has in mind.
    refused.sort(key=lambda each: (bool(each.other), any(origin(c) == "static" for c in each.failed)))
    trial.refusals.extend(_refusal(each, call) for each in refused)
    _add_nearest(trial, call, [each.entry for each in refused if not each.other], solver)
    return trial


def _unchecked_notes(entry: Entry, call: Call) -> Iterator[str]:
    if entry.is_export and entry.runtimes:
        stands_for_export = any(each.stands_for_export for each in entry.runtimes)
        checks = () if stands_for_export else exports.input_checks(entry.compile)
        raises = any(passes(each.expr, call.values) is False for each in checks)
        yield f"that is in {runtime_names(entry.runtimes)}" + raises * "; the exported program itself raises"
    elif entry.runtimes:
        yield "a guard_filter_fn dropped the guard"


def _doubt_about_reuse(function: Function, entry: Entry, call: Call) -> str:
    trace = function.trace
    if trace.header.origin == "imported":
        return "a log does not hold every guard"
    for later in (each for each in function.attempts if each.compile.id > entry.compile.id):
        raised = trace.event(later.compile.end.error).error.chain
        gave_up = later.compile.end.outcome == "error" and any("Unsupported" in each.type for each in raised)
        if gave_up or later.compile.end.outcome == "skipped":
            return f"after compile {later.label} torch may run the function eagerly, and use no graph"
    as_recorded = entry is call.recorded and not call.changed and trace.outcome == "ok"
    if (place := function.graph_break(entry)) and not as_recorded:
        return f"it ends at a graph break ({place}), and the sizes that reach the later graphs are not known"
    return ""


def _doubt_about_refusal(
    function: Function, meetings: list[Meeting], earlier: list[Entry], given: Given
) -> str:
    for meeting in meetings:
        if not meeting.refused:
            return f"graph {meeting.entry.label} of {function.name} may accept it: {meeting.doubt}"
    for entry in reversed(earlier):
        if not _linked(function, entry, given).meet(entry).refused:
            return (
                f"it depends on the other arguments: graph {entry.label} of {function.name} accepts it with "
                "those of its own call, and no graph does with those of the latest; give them too, or name a compile"
            )
    last = function.attempts[-1]
    if not function.cache and last.compile.end.outcome != "error":
        return f"{function.name} has no guards to try: {last.why_no_graph}"
    if not function.trace.complete:
        return "no recorded graph accepts it, but the trace is incomplete"
    if any(each.follows_unrecorded for each in function.attempts):
        return f"no recorded graph accepts it, but {function.name} was also compiled before the recording"
    return ""


def _refusal_reason(function: Function, meetings: list[Meeting]) -> str:
    if not meetings:
        return f"{function.name} has no graph to reuse: {function.attempts[-1].why_no_graph}"
    for each in meetings:
        if any(runtime.kind == FILTER and runtime.fact.checks_constants for runtime in each.entry.runtimes):
            return f"graph {each.entry.label} of {function.name} refuses it, by a guard or by an assert in its code"
        if each.failed and all(condition.kind == RUNTIME_ASSERT for condition in each.failed):
            return f"graph {each.entry.label} of {function.name} is reused, and a check inside it then raises"
    if meetings[0].entry.is_export and meetings[0].entry.runtimes:
        return f"it is refused by {runtime_names(meetings[0].entry.runtimes)} of {function.name}"
    if meetings[0].entry.is_export:
        return f"the program exported from {function.name} refuses it"
    return f"no graph of {function.name} accepts it"


def _simplicity(condition: Condition) -> tuple[object, ...]:
    of_input = origin(condition) in FROM_INPUTS or not condition.number
    return origin(condition) == "layout", not of_input, condition.expr.size, condition.event


def _refusal(meeting: Meeting, call: Call) -> pb.Refusal:
    refusal, spell = (
        pb.Refusal(compile=meeting.entry.label, other=meeting.other),
        meeting.entry.compile.env.spell,
    )

    for condition in sorted(meeting.failed, key=_simplicity):
        refusal.failed.append(limit(condition))
        known = sorted(condition.expr.symbols & call.values.keys())
        refusal.failed[-1].values = listed([f"{spell(name)} is {call.values[name]}" for name in known])
    return refusal


def _add_nearest(trial: pb.FunctionTrial, call: Call, entries: list[Entry], solver: Solver) -> None:
    named = [each for each in call.sizes if each.name in call.given]
    # Where a guard ties an input to one that was not given, changing that one may be the shorter way.
    choices = [named] if len(named) == len(call.sizes) else [named, list(call.sizes)]
    for movable in choices:
        found = [(near, entry) for entry in entries if (near := call.nearest(entry, movable, solver))]
        if found:
            near, entry = min(found, key=lambda pair: call.distance(pair[0]))
            moved = [each for each in call.sizes if each in named or near.sizes[each] != call.sizes[each]]
            trial.nearest.extend(_arguments(near, moved))
            trial.nearest_compile = entry.label
            return


def _arguments(call: Call, inputs: Iterable[Input]) -> list[pb.Argument]:
    given_first = sorted(inputs, key=lambda each: each.name not in call.given)
    return [pb.Argument(name=each.name, sizes=call.sizes[each]) for each in given_first]
