"""narrowed: an export succeeded, and its program refuses sizes that were declared."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Inference, Part, compose
from shapediag_server.analysis.findings.help import specializing
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.help.declaring import exact_declaration
from shapediag_server.analysis.findings.suggestions import Advice, Rewrite
from shapediag_server.analysis.model import origins, places
from shapediag_server.analysis.model.constructs import Construct, construct_of
from shapediag_server.analysis.model.export.exports import has_floats, input_guards, lost_guards
from shapediag_server.analysis.model.export.narrowings import Narrowing, declared_sizes, narrowings
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.model.requirements import is_required, ties_inputs
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed, spaced
from shapediag_server.symbolic.operators import CONDITIONS
from shapediag_server.symbolic.proofs import progression
from shapediag_server.symbolic.solving import passes

_UNTRIED = "nothing recorded says that eager mode would refuse that too"


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    by_line: dict[object, list[Narrowing]] = {}
    for each in program.view(narrowings).found:
        trace = each.compile.trace
        if each.guard in lost_guards(each.compile):
            yield _lost(each)
            continue
        if ties_inputs(each.compile.env, each.guard):
            yield _tied(each)
            continue
        line = places.line_key(places.event_place(trace, trace.event(each.guard)))
        by_line.setdefault((trace.name, line, _construct(each).mechanism), []).append(each)
    for first, *rest in by_line.values():
        env, construct = first.compile.env, _construct(first)
        also = [names.guard(env, each.guard) for each in rest if each.compile is first.compile]
        recorded = env.trace.event(first.guard).guard.HasField("otherwise_raises") and not construct.guessed
        title, refusal, declaration = _extent(first)
        yield compose(
            "narrowed",
            construct.mechanism,
            title,
            parts.concerning(env.trace, *(each.compile.id for each in (first, *rest))),
            [parts.fact(env.trace, each.guard) for each in (first, *rest)],
            _cause(first, construct.mechanism),
            parts.born(env, filter(env.asked_by_name, env.condition(first.guard).symbols), 1),
            refusal,
            parts.witness(env, first.refused),
            also and f"this line also needs {listed(also, 1)}",
            None
            if recorded
            else Inference("the trace does not hold whether the code raises for those sizes"),
            declaration,
            severity="warning",
        )


def _lost(narrowing: Narrowing) -> Diagnosis:
    env, guard, caller = narrowing.compile.env, narrowing.guard, narrowing.compile.row.caller
    text, asker = names.guard(env, guard), names.asker(env.trace, env.trace.event(guard))
    by_floats = has_floats(env, guard)
    return compose(
        "unenforced_guard",
        "float_assert" if by_floats else "derived_dim",
        f"the export holds only for {text}, and nothing checks that",
        parts.concerning(env.trace, env.compile),
        parts.blame_event(env.trace, guard, f"{asker} needs {text}", caller),
        parts.born(env, env.condition(guard).symbols, 1),
        f"it runs when {names.point(env, narrowing.refused, guard)}, and its result may be wrong",
        "with deferred asserts, torch drops a condition that is computed through floats"
        if by_floats
        else "with deferred asserts, torch checks a size like 2 * Dim(...) only against the range that was declared",
        parts.witness(env, narrowing.refused),
        Advice("compute the size with whole numbers, or export without deferred asserts")
        if by_floats
        else Advice(f"give the Dim a min and a max within which {text}"),
        severity="warning",
        subject=text,
    )


def _tied(narrowing: Narrowing) -> Diagnosis:
    env, guard = narrowing.compile.env, narrowing.guard
    asker = names.asker(env.trace, env.trace.event(guard))
    return compose(
        "narrowed",
        "equality",
        f"the export needs {names.guard(env, guard)}, which was not declared",
        parts.concerning(env.trace, env.compile),
        parts.blame_event(env.trace, guard, f"{asker} found them equal", narrowing.compile.row.caller),
        parts.witness(env, narrowing.refused),
        Advice("export with an example in which they differ", when="if they may differ"),
        severity="note",
        subject=names.guard(env, guard),
    )


def _construct(narrowing: Narrowing) -> Construct:
    trace = narrowing.compile.trace
    event = trace.event(narrowing.guard)
    if trace.expr(event.guard.asked).op not in CONDITIONS:
        return construct_of(trace, narrowing.guard)
    return Construct("shape_rule" if origins.asking_operator(trace, event) else "branch")


def _extent(narrowing: Narrowing) -> tuple[str, str, Part]:
    """A title, a note, and the declaration that would be true. They say most where one size is concerned."""
    env, guard = narrowing.compile.env, narrowing.guard
    refused, symbols = names.point(env, narrowing.refused, guard), env.condition(guard).symbols
    symbol = min(symbols)
    if len(symbols) == 1 and narrowing.refused[symbol] > 1:
        # Sizes that must be equal end up with one symbol, which need not be this one.
        own = {env.resolve(Expr.symbol(symbol)).atom: Expr.symbol(symbol)}
        every = [*declared_sizes(env), *map(env.condition, input_guards(narrowing.compile))]
        on_it = [
            each for each in (env.resolve(each).substitute(own) for each in every) if each.symbols == symbols
        ]
        if (sizes := progression(symbol, on_it)) and not _is_limited_later(narrowing):
            return (
                f"{names.symbol(env, symbol)} is declared dynamic, but the export accepts only {spaced(sizes)}",
                f"it raises when {refused}; {_UNTRIED}",
                exact_declaration(env, symbol, on_it, "if those sizes are enough"),
            )
    return f"the export raises when {refused}, although that is declared", _UNTRIED, None


def _is_limited_later(narrowing: Narrowing) -> bool:
    """Whether another line, and not this guard, sets that end of the accepted range."""
    env = narrowing.compile.env
    return any(
        is_required(env, each)
        and env.condition(each).op in ("Lt", "Le", "Gt", "Ge")
        and passes(env.condition(each), narrowing.refused) is False
        for each in input_guards(narrowing.compile)
        if each > narrowing.guard
    )


def _cause(narrowing: Narrowing, mechanism: str) -> Iterator[Part]:
    env, trace = narrowing.compile.env, narrowing.compile.trace
    event, text = trace.event(narrowing.guard), names.guard(env, narrowing.guard)
    place, asker = places.cause_place(trace, event), names.asker(trace, event)
    if mechanism == "branch":
        note = f"export keeps only the branch that the example takes here, so it needs {text}"
        yield Rewrite("traced_branch", place), Advice("treat every size alike, as by always padding")
    elif mechanism == "shape_rule":
        note = f"{asker} has a rule for each side of {text}, and export keeps only this one"
        yield Advice("pad such inputs before the call, or export a second program for them")
    else:
        note = f"{asker} takes a plain number, so it needs {text}"
        yield specializing.remedies(trace, narrowing.guard)
    yield parts.blame(trace, place, note, event.stack, narrowing.compile.row.caller)
