"""runtime_assert: a deferred assertion failed at run time."""

from __future__ import annotations

import re

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis import names, origins, places, sampling
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.environment import Environment, bound
from shapediag_server.analysis.failures import Failure
from shapediag_server.analysis.graphs import graph
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.symbolic.parsing import CONDITIONS

_FORMS = [
    re.compile(pattern)
    for pattern in (r"assertion failed for expression (.+?) on node", r"Guard failed: (.+)", r"^(.+)$")
]


def explain(failure: Failure) -> Draft | None:
    if failure.in_compile:
        return _false_while_tracing(failure)
    condition = _failed_condition(failure)
    for env in failure.environments() if condition is not None else ():
        if condition is not None and (promise := _promise(env, _in_symbols(env, condition))):
            return _broken(failure, env, promise)
    if not (failure.match and failure.match.kind == "runtime_assert"):
        return None
    draft = failure.draft("runtime_assert", "an assertion in a compiled graph failed", "unrecorded")
    draft.step(failure.call, failure.headline)
    draft.note("no recorded check matches this assertion, so the line that promised it is unknown")
    return draft


def _failed_condition(failure: Failure) -> Expr | None:
    if not (failure.in_graph or (failure.match and failure.match.kind == "runtime_assert")):
        return None
    for form in _FORMS:
        if found := form.search(failure.root.message.partition("\n")[0]):
            try:
                condition = parse(found[1])
            except ParseError:
                continue
            return condition if condition.op in CONDITIONS else None
    return None


def _in_symbols(env: Environment, condition: Expr) -> Expr:
    """An exported program states its guards on inputs by name."""
    by_name = {
        env.spell(source): Expr.symbol(name)
        for source, name in graph(env.trace, env.compile).symbol_of.items()
    }
    named = {each: by_name[env.spell(each)] for each in condition.symbols if env.spell(each) in by_name}
    return env.original(condition.substitute(named))


def _promise(env: Environment, condition: Expr) -> int:
    """The event that first stated the condition: a guard, a narrowed range, or a symbol's declaration."""
    if not condition.symbols or not condition.symbols <= env.births.keys():
        return 0
    candidates = env.guards_on(condition.symbols)
    for event_id in candidates:
        if sampling.agree(env.condition(event_id), condition):
            return event_id
    for event_id in env.guards:
        if sampling.agree(
            env.resolve(env.condition(event_id), event_id + 1), env.resolve(condition, event_id + 1)
        ):
            return event_id
    for name in condition.symbols if len(condition.symbols) == 1 else ():
        for event_id in (env.births[name], *env.ranges.get(name, ())):
            event = env.trace.event(event_id)
            fact = event.range if event.HasField("range") else event.symbol
            for op, limit in (("Ge", bound(env.trace, fact.lower)), ("Le", bound(env.trace, fact.upper))):
                if limit is not None and sampling.agree(
                    Expr(op, (Expr.symbol(name), Expr.integer(limit))), condition
                ):
                    return env.root(event_id)
    return 0


def _broken(failure: Failure, env: Environment, promise: int) -> Draft:
    trace, event = failure.trace, failure.trace.event(promise)
    condition = env.condition(promise) if event.HasField("guard") else None
    if condition is None:
        failed = _failed_condition(failure)
        condition = _in_symbols(env, failed) if failed is not None else Expr("False")
    text, real = env.text(condition), failure.real_values(env)
    draft = failure.draft("runtime_assert", f"{text} was promised, and is false at run time", "check")
    draft.concerns(env.compile)
    draft.born(env, condition.symbols)
    values = [f"{env.name(name)} is {real[name]}" for name in sorted(condition.symbols & real.keys())]
    operator = origins.asking_operator(trace, event)
    where = places.event_place(trace, event)
    if event.HasField("symbol"):
        declared = places.innermost(trace, event.symbol.declaration.stack) or env.birthplace(
            event.symbol.name
        )
        draft.retitle(f"the exported program accepts only {text}", "declared_range")
        draft.cause(declared, f"declares {text}")
        draft.help("widen the declared range and export again, or pass sizes within it")
    elif not operator and origins.in_cond_branch(trace, event):
        draft.retitle(f"{text} was checked inside a torch.cond branch, and fires outside it", "cond_leak")
        draft.cause(where, f"states {text}, which torch then asserts whichever branch runs", event.stack)
        draft.note(
            "this is a known limit of torch: both branches share one ShapeEnv, so a check escapes its branch"
        )
        draft.help(
            "remove the torch._check from the branch; if the branch needs the fact, clamp or pad instead"
        )
    elif not event.guard.runtime_assert and event.HasField("guard"):
        draft.retitle(f"the exported program accepts only {text}", "export_guard")
        draft.cause(
            where, f"{origins.asker(trace, event)} made export assume {text}", event.stack, *failure.stacks
        )
        draft.help(
            "an exported program cannot recompile: make this line work for every size, or export once per case"
        )
    elif operator:
        _assumed(draft, env, promise, operator, text)
    else:
        draft.cause(where, f"promises {text}", event.stack, *failure.stacks)
        draft.help(
            "if such inputs are valid, remove or weaken this check and handle both cases; else fix the input"
        )
    draft.step(failure.call, f"in this call {names.listed(values)}" if values else "this call breaks it")
    return draft


def _assumed(draft: Draft, env: Environment, promise: int, operator: str, text: str) -> None:
    event, condition = env.trace.event(promise), env.condition(promise)
    draft.retitle(f"{operator} assumed {text}, which is false at run time", "operator_assumption")
    note = f"{origins.asker(env.trace, event)} cannot know the sizes, so it asserts {text}"
    draft.cause(
        places.event_place(env.trace, event), note, event.stack, env.trace.compile(env.compile).caller
    )
    two_sizes = condition.op == "Eq" and all(side.op not in ("Mod", "PythonMod") for side in condition.args)
    if (
        two_sizes
        and operator not in ("view", "reshape")
        and {"infer_size", "_broadcast_shapes"} & set(places.torch_functions(env.trace, event))
    ):
        draft.note(
            "for a size that depends on data torch assumes no broadcasting, though eager broadcasts a size of 1"
        )
        draft.help(
            "if one side is meant to have size 1, make that static: x.sum(0, keepdim=True) or x.reshape(1, ...)"
        )
    else:
        draft.help(
            f"make {text} hold for every input, by padding or clamping, or handle the other case outside"
        )


def _false_while_tracing(failure: Failure) -> Draft | None:
    """The user's own torch._check, which torch could already see to be false."""
    if "_check_with" not in failure.functions[:1] or failure.operator_name:
        return None
    callers = places.torch_files(failure.trace, failure.root.traceback)[2:3]
    if any("/torch/" in path and "/_dynamo/" not in path and "/_export/" not in path for path in callers):
        return None
    env, condition = failure.env, failure.held_expr("_check_with", "cond")
    text = env.text(condition) if condition is not None and condition.symbols else "this check"
    draft = failure.draft("runtime_assert", f"{text} is false for the inputs being traced", "false_check")
    draft.born(env, condition.symbols if condition is not None else ())
    draft.cause(failure.surfaced, failure.headline, *failure.stacks)
    draft.help("pass inputs that satisfy the check, or remove it")
    return draft
