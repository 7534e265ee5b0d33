"""Each compile in brief: why it happened, and its symbols, guards, breaks and kernels."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import report_pb2 as out
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import FROM_INPUTS, Compile, Condition
from shapediag_server.analysis.model.heuristics import heuristic_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.recompiles.breaks import Break, breaks
from shapediag_server.analysis.model.recompiles.guard_failures import misses
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import listed, range_text
from shapediag_server.analysis.wording.places import located, step
from shapediag_server.symbolic import clip
from shapediag_server.torchtext.graph_breaks import explanation_in

_MAX_GUARD_TEXT = 2000


def summaries(program: Program) -> dict[Compile, out.CompileSummary]:
    return {each: _summary(each) for each in program.compiles}


def outlines(program: Program) -> list[out.CompileSummary]:
    """With no reasons or symbols, and guards that can only be counted: wording them costs more than all the rules."""
    return [_outline(each, [out.GuardSummary()] * len(each.listed_guards)) for each in program.compiles]


def reason(compiled: Compile) -> str:
    miss = misses(compiled.trace).get(compiled.id)
    if miss is None:
        return "after a graph break" if compiled.is_resumed else "first call"
    failed = [f"{names.briefly(each, 60)} ({names.values(miss, each)})" for each in miss.roots]
    failed += [clip(miss.cached.env.spell(check.text), 100) for check in miss.checks]
    return f"{miss.cached.row.label or 'an earlier graph'} needs {listed(failed, 2)}"


def _summary(compiled: Compile) -> out.CompileSummary:
    env = compiled.env
    summary = _outline(
        compiled, [_guard(compiled, guard.text, each) for guard, each in compiled.listed_guards]
    )
    summary.reason = reason(compiled)
    summary.symbols.extend(
        _symbol(env, name) for name in env.births if compiled.owns_env and name not in env.renamings
    )
    return summary


def _outline(compiled: Compile, guards: list[out.GuardSummary]) -> out.CompileSummary:
    trace, env = compiled.trace, compiled.env
    return out.CompileSummary(
        id=compiled.label,
        function=compiled.function,
        entry=compiled.row.entry,
        outcome=compiled.end.outcome,
        definition=located(places.definition(trace, compiled.id)),
        caller=located(places.call_place(trace, compiled.id)),
        seconds=round(compiled.end.elapsed_ns / 1e9, 3),
        restarts=len(trace.event_ids("restart", compile=compiled.id)),
        guards=guards,
        graph_breaks=[step(each.place, _break_reason(compiled, each)) for each in breaks(compiled)],
        kernels=_kernels(env) if compiled.owns_env else (),
    )


def _break_reason(compiled: Compile, broken: Break) -> str:
    return clip(explanation_in(compiled.trace.event(broken.event).graph_break.reason), 200) or broken.reason


def _symbol(env: ShapeEnv, name: str) -> out.SymbolSummary:
    became = env.resolve(Expr.symbol(name))
    return out.SymbolSummary(
        name=names.symbol(env, name),
        symbol=name,
        backed=env.symbol(name).backed,
        hint=str(env.hints.get(name, "")),
        range=range_text(names.symbol(env, name), *env.bounds(name)),
        became="" if became is Expr.symbol(name) else names.text(env, became),
        location=located(env.birthplace(name)),
        shared_with=[env.spell(source) for source in env.sources(name)[1:]],
    )


def _guard(compiled: Compile, text: str, conditions: list[Condition]) -> out.GuardSummary:
    # Of a range's two bounds, the one that some line imposed says more than the rule that sizes exceed 1.
    main, env = max(conditions, key=lambda each: (each.origin not in FROM_INPUTS, each.event)), compiled.env
    others = [each for each in conditions if each is not main]
    return out.GuardSummary(
        heuristic=heuristics.name(next(filter(None, map(heuristic_of, [main, *others])), None)),
        id=main.id,
        text=clip(env.spell(text), _MAX_GUARD_TEXT)
        if len(text) > 300
        else " and ".join(names.condition(each, _MAX_GUARD_TEXT) for each in conditions),
        torch_text=text,
        kind=main.kind,
        origin=main.origin,
        phase=compiled.trace.event(main.event).phase or "guards",
        location=located(main.place),
        births=[
            step(env.birthplace(symbol), env.spell(source))
            for source, symbol in compiled.symbol_of.items()
            if source in text
        ],
    )


def _kernels(env: ShapeEnv) -> list[out.KernelSummary]:
    found: dict[object, out.KernelSummary] = {}
    for _, event in env.events("kernel"):
        kernel, backward, arguments = (
            event.kernel,
            event.phase == "backward",
            names.kernel_arguments(env, event),
        )
        summary = found.setdefault(
            (kernel.name, backward, arguments),
            out.KernelSummary(
                name=kernel.name,
                user_defined=kernel.user_defined,
                backward=backward,
                arguments=[out.KernelArgument(name=name, value=value) for name, value in arguments],
            ),
        )
        summary.launches += 1
        known = {(each.file, each.line) for each in summary.lines}
        new = (line for line in places.fused_lines(env.trace, event) if places.line_key(line) not in known)
        summary.lines.extend(filter(None, map(located, new)))
    return list(found.values())
