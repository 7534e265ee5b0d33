"""`why`: the life of a symbol, a guard or a source line."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterable, Sequence

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.findings.help.backend_remedies import REMEDIES
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.analysis.model.heuristics import heuristic_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.guard_failures import misses_of
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.nearest import did_you_mean
from shapediag_server.analysis.queries.timelines import RANKS, Index, Ranked, is_telling
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.narration import narrate
from shapediag_server.analysis.wording.phrases import listed, range_text
from shapediag_server.analysis.wording.places import step
from shapediag_server.torchtext import sources, symbols

_MAX_STEPS = 24
_MAX_HISTORIES = 12
_IN_COMPILE = re.compile(r"^([\w!/]+/\d+):(.+)$")
_GUARD = re.compile(r"^g(\d{1,9})$")
_LINE = re.compile(r"^(.+):(\d{1,9})$")
# A size reaches nearly every kernel of a model, and the report lists them all.
_MAX_KERNELS = 6


def provenance(program: Program, subject: str) -> out.Provenance:
    """`subject` is a size (x.shape[0], s77), a guard id or FILE:LINE.

    "0/1:" before it picks a compile, and "rank0/" before that a process.
    """
    subject = asked = subject.strip()
    name, _, rest = subject.partition("/")
    processes, label = program.processes, ""
    if name in program.main.processes:
        processes, asked = [program.main.processes[name]], rest
    if (scoped := _IN_COMPILE.match(asked)) and not scoped[2].isdigit():
        label, asked = scoped[1], scoped[2]
    scope = [each for each in program.compiles if each.trace in processes and label in ("", each.row.label)]
    if label and not scope:
        known = listed((each.label for each in program.compiles), 12)
        raise QueryError(f"the trace has no compile {label}; it has {known or 'none'}")
    if guard := _GUARD.match(asked):
        histories = _of_guard(scope, int(guard[1]))
    elif line := _LINE.match(asked):
        histories = _of_line(processes, scope, line[1], int(line[2]))
    else:
        histories = _of_size(processes, scope, asked)
    if len(histories) > _MAX_HISTORIES:
        more = f"more compiles have it: name one, as in {histories[_MAX_HISTORIES].compile}:{asked}"
        histories[_MAX_HISTORIES:] = [out.History(title=more)]
    header = program.main.header
    return out.Provenance(
        subject=subject,
        histories=histories,
        simulated=header.device if header.simulated else "",
        assumptions=header.assumptions,
    )


def _history(compiled: Compile, title: str, ranked: Sequence[Sequence[int]]) -> out.History:
    chosen: list[int] = []
    for rank, events in enumerate(ranked):
        room = _MAX_STEPS - len(chosen)
        chosen += events[: min(room, _MAX_KERNELS) if rank == RANKS["kernel"] else room]
    steps = {}
    for event_id in sorted(set(chosen)):
        place, note = narrate(compiled.env, event_id)
        steps[places.line_key(place), note] = step(place, note)
    omitted = sum(map(len, ranked)) - len(chosen)
    return out.History(compile=compiled.label, title=title, steps=steps.values(), omitted=omitted)


def _merged(groups: Iterable[Ranked]) -> list[list[int]]:
    groups = list(groups)
    if len(groups) == 1:
        return list(groups[0])
    return [sorted({each for group in groups for each in group[rank][: 4 * _MAX_STEPS]}) for rank in range(4)]


def _fate(env: ShapeEnv, symbol: str) -> str:
    became = env.resolve(Expr.symbol(symbol))
    if became is Expr.symbol(symbol):
        return f"stayed symbolic: {range_text(names.symbol(env, symbol), *env.bounds(symbol))}"
    return f"became {names.text(env, became)}"


def _of_size(processes: list[Trace], scope: list[Compile], asked: str) -> list[out.History]:
    wanted, histories, within = sources.spell(asked), [], set(scope)
    indexes = [each.view(Index) for each in processes]
    chosen = (pair for index in indexes for pair in index.named(wanted) if pair[0] in within)
    for compiled, symbol in itertools.islice(chosen, _MAX_HISTORIES + 1):
        env, trace, index = compiled.env, compiled.trace, compiled.trace.view(Index)
        # What happens to the symbol that replaced it happens to it too.
        successors = {symbol}.union(*(trace.expr(trace.event(each).replacement.target).symbols
                                      for each in env.replacement_chain(Expr.symbol(symbol))))  # fmt: skip
        ranked = _merged(index.timeline(compiled).by_symbol[name] for name in sorted(successors))
        histories.append(
            _history(
                compiled, f"in {compiled.function}, {names.symbol(env, symbol)} {_fate(env, symbol)}", ranked
            )
        )
    if not histories:
        histories = _of_static_size(scope, wanted)
    if not histories:
        every = [name for index in indexes for name in index.by_name]
        known = [name for name in every if not symbols.is_symbol(name)] or every
        near = difflib.get_close_matches(wanted[:200], known, 8, 0.5) or known
        offer = f"it has {listed(near, 8)}" if near else "it has no symbolic size at all"
        raise QueryError(
            f"the trace has no size {asked}{did_you_mean(wanted, every)}; {offer}. "
            "A guard id (0/0:g1) or FILE:LINE works too"
        )
    return histories


def _of_static_size(scope: list[Compile], wanted: str) -> list[out.History]:
    histories: list[out.History] = []
    for compiled in scope:
        for source, value in compiled.recorded_values.items():
            if compiled.env.spell(source) == wanted and len(histories) < _MAX_HISTORIES:
                title = f"in {compiled.function}, {wanted} never had a symbol: it is fixed at {value}"
                events = [compiled.zero_or_one[source]] if source in compiled.zero_or_one else []
                histories.append(_history(compiled, title, [events]))
    return histories


def _of_guard(scope: list[Compile], number: int) -> list[out.History]:
    histories: list[out.History] = []
    for compiled in scope:
        if len(histories) > _MAX_HISTORIES:
            break
        if not 1 <= number <= len(compiled.listed_guards):
            continue
        env, trace, (guard, conditions) = compiled.env, compiled.trace, compiled.listed_guards[number - 1]
        direct = [each for each in guard.events if each]
        events = {*direct, *(each.event for each in conditions if each.event)}
        read = {source for each in conditions for source in each.expr.symbols}
        births = {env.births[compiled.symbol_of[source]] for source in read if source in compiled.symbol_of}
        replaced = {
            env.root(link)
            for each in events
            for link in env.replacement_chain(trace.expr(trace.event(each).guard.expression))
        }
        work = [
            link
            for each in events
            for link in trace.event(each).guard.simplifications
            if is_telling(env, trace.event(link), "simplification")
        ]
        text = " and ".join(names.condition(each) for each in conditions)
        needs = "left no graph; one would have needed" if compiled.was_cut_short else "is reused only if"
        history = _history(
            compiled,
            f"{compiled.function} {needs} {text}",
            [sorted(events | births | replaced), work],
        )
        for condition in conditions:
            if heuristic := heuristic_of(condition):
                remedies = ", or ".join(each.text for each in REMEDIES[heuristic.slug])
                history.steps.append(step(condition.place, heuristics.meaning(heuristic)))
                history.steps.append(step(condition.place, f"to avoid it, {remedies}"))
        for miss in misses_of(compiled):
            for failed in (each for each in miss.failed if each.number == number):
                note = f"fails when {names.values(miss, failed)}, which leads to compile {miss.new.label}"
                history.steps.append(step(places.call_place(trace, miss.new.id), note))
        histories.append(history)
    if not histories:
        counts = [f"{each.label} has {len(each.listed_guards)}" for each in scope]
        raise QueryError(f"the trace has no guard g{number}: {listed(counts, 8) or 'nothing was compiled'}")
    return histories


def _of_line(processes: list[Trace], scope: list[Compile], path: str, line: int) -> list[out.History]:
    ending, within = "/" + path.replace("\\", "/").removeprefix("./").lstrip("/"), set(scope)
    files = [
        (trace.view(Index), file_id)
        for trace in processes
        for file_id, file in enumerate(trace.record.files, 1)
        if ("/" + file.path.replace("\\", "/")).endswith(ending)
    ]
    if not files:
        known = [file.path for trace in processes for file in trace.record.files if file.sha256]
        raise QueryError(f"the trace does not mention {path}; it has {listed(known, 6) or 'no source file'}")
    found = (
        (compiled, ranked)
        for index, file_id in files
        for compiled in index.by_line.get((file_id, line), ())
        if compiled in within and (ranked := index.timeline(compiled).by_line.get((file_id, line)))
    )
    histories = [
        _history(compiled, f"what {path}:{line} did in {compiled.function}", ranked)
        for compiled, ranked in itertools.islice(found, _MAX_HISTORIES + 1)
    ]
    if not histories:
        lines = {number for index, file_id in files for file, number in index.by_line if file == file_id} - {
            line
        }
        others = f"; lines {listed(map(str, sorted(lines)), 12)} may have some" if lines else ""
        histories.append(out.History(title=f"no shape event was recorded at {path}:{line}{others}"))
    return histories
