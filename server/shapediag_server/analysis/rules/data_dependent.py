"""data_dependent: a decision needs a value known only at run time."""

from __future__ import annotations

import ast

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis import dataflow, names, origins, places, sampling
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.environment import Environment, environment, range_text
from shapediag_server.analysis.failures import Failure
from shapediag_server.analysis.graphs import graph
from shapediag_server.symbolic import holds
from shapediag_server.symbolic.parsing import CONDITIONS

_OPPOSITES = {"Eq": "Ne", "Ne": "Eq", "Lt": "Ge", "Ge": "Lt", "Gt": "Le", "Le": "Gt"}
_WRITTEN_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
}
_MAX_FACTS = 4


def explain(failure: Failure) -> Draft | None:
    said = (
        "data-dependent expression" in failure.root.message or failure.type == "GuardOnDataDependentSymNode"
    )
    if not said and not (failure.match and failure.match.kind == "data_dependent"):
        return None
    event_id = failure.last("undecided")
    event = failure.trace.event(event_id)
    if not event_id or not (
        said or places.line_key(places.event_place(failure.trace, event)) == places.line_key(failure.surfaced)
    ):
        return _on_tensor(failure)
    trace, env = failure.trace, environment(failure.trace, event.environment)
    question = env.original(trace.expr(event.undecided.expression))
    unknown = sorted(name for name in question.symbols if not env.symbol(name).backed)
    is_condition = question.op in CONDITIONS
    if is_condition and len(unknown) == 1 and _is_truth_of_tensor(env, unknown[0], event):
        return _on_tensor(failure, "asks whether a tensor is true")
    text, asker = env.text(question), origins.asker(trace, event)
    title = f"torch cannot tell whether {text}" if is_condition else f"torch needs the value of {text}"
    draft = failure.draft(
        "data_dependent", f"{title}, which depends on data", "branch" if is_condition else "value"
    )
    where = places.event_place(trace, event)
    needs = f"{asker} must know whether {text}" if is_condition else f"{asker} needs {text} as a plain int"

    facts = [
        each for each in env.guards_on(unknown) if each < event_id and trace.event(each).guard.runtime_assert
    ]
    packers = [dataflow.packed_by(trace, trace.event(env.births.get(name, 0)).operator) for name in unknown]
    near = next((each for each in facts if _differs_in_mod(env.condition(each), question)), 0)
    draft.born(env, unknown)
    if packers and all(packers):
        draft.retitle(
            f"numbers that were packed into a tensor are read back as data: {title}", "packed_sizes"
        )
        packer = trace.operator(packers[0])
        note = "puts numbers that torch knows into a tensor, which makes them data"
        draft.cause(dataflow.operator_place(trace, packers[0]), note, packer.stack, *failure.stacks)
        draft.step(where, needs)
        draft.help("keep them in a Python list or tuple instead of a tensor")
        return draft
    _known(draft, env, unknown, [each for each in facts if each != near], event_id)
    if near:
        _check_too_early(draft, env, near)
        draft.step(where, needs)
        return draft
    inner = graph(trace, event.compile)
    asked = [each for each in inner.conditions if each.origin == "user"] if inner.row.parent else []
    if event.phase == "guards" and len(asked) == 1:
        # The branches of torch.cond are compiled apart, and their guards then meet the outer, unknown value.
        draft.cause(asked[0].place, f"becomes a guard of the branch, which must know whether {text}")
        draft.step(where, "the branch is traced here")
        draft.help("remove this from the branch, or make it hold before the branch, by padding or clamping")
        draft.inferred()
        return draft
    draft.cause(where, needs, event.stack, *failure.stacks)
    if is_condition:
        _off_by_one(draft, env, question, event_id)
        _advise_on_condition(draft, env, event, question, [env.condition(each) for each in facts])
    else:
        draft.help(
            f"use tensor operations that accept a symbolic {text}, such as torch.arange, slicing or masks,"
            " in place of a Python loop, index or container size",
            f"if it is always the same, say so first: torch._check({text} == N); other values will then be rejected",
        )
    if any(env.symbol(name).declaration.how == "mark_unbacked" for name in unknown):
        draft.help(
            "or mark that dimension with mark_dynamic instead, so that torch may guard on it and recompile"
        )
    return draft


def _is_truth_of_tensor(env: Environment, symbol: str, question: pb.Event) -> bool:
    birth = env.trace.event(env.births.get(symbol, 0))
    is_flag = [env.trace.expr(each).as_int for each in (birth.symbol.lower, birth.symbol.upper)] == [0, 1]
    return is_flag and birth.stack == question.stack


def _negated(condition: Expr) -> Expr:
    if condition.op in _OPPOSITES:
        return Expr(_OPPOSITES[condition.op], condition.args)
    return condition.args[0] if condition.op == "Not" and condition.args else Expr("Not", (condition,))


def _differs_in_mod(fact: Expr, question: Expr) -> bool:
    """Whether the fact answers the question, but spells its remainder as torch does for signed operands."""
    remainders = [{node.op for node in expr.walk()} & {"Mod", "PythonMod"} for expr in (fact, question)]
    if remainders != [{"PythonMod"}, {"Mod"}]:
        return False
    return sampling.agree(fact, question) or sampling.agree(fact, _negated(question))


def _check_too_early(draft: Draft, env: Environment, fact: int) -> None:
    event, text = env.trace.event(fact), env.text(env.condition(fact))
    draft.retitle(f"{text} was checked, but too early for torch to use it", "near_match")
    note = f"states {text} before its operands are known to be non-negative"
    draft.cause(places.event_place(env.trace, event), note, event.stack)
    draft.note(
        "torch has one % for operands that may be negative and another for the rest, and does not match them"
    )
    draft.help(
        "move this check below the checks that bound its operands; it rejects no more inputs than before"
    )


def _known(draft: Draft, env: Environment, symbols: list[str], facts: list[int], before: int) -> None:
    for event_id in facts[:_MAX_FACTS]:
        event = env.trace.event(event_id)
        draft.step(
            places.event_place(env.trace, event), f"known from here: {env.text(env.condition(event_id))}"
        )
    ranges = [range_text(env.name(name), *env.bounds(name, before)) for name in symbols[:3]]
    draft.note(
        f"torch knows only that {names.listed(ranges)}" if not facts else f"ranges: {names.listed(ranges)}"
    )


def _off_by_one(draft: Draft, env: Environment, question: Expr, before: int) -> None:
    """A known bound that would settle an inequality, but for the one value at its edge."""
    linear = all(node.op in ("Symbol", "Integer", "Add") for side in question.args for node in side.walk())
    if question.op not in ("Lt", "Le", "Gt", "Ge") or len(question.symbols) != 1 or not linear:
        return
    (symbol,) = question.symbols
    for edge, inward, sign in zip(env.bounds(symbol, before), (1, -1), (">=", "<="), strict=True):
        if edge is not None and holds(question, {symbol: edge}) != holds(question, {symbol: edge + inward}):
            name = env.name(symbol)
            draft.note(
                f"the known {name} {sign} {edge} nearly settles it: only the value {edge} goes the other way"
            )


def _as_written(env: Environment, event: pb.Event) -> tuple[str, str] | None:
    """The comparison and its opposite in the line's own variables, which a name from elsewhere may not be."""
    code = places.span(places.event_place(env.trace, event))
    if code.startswith(("if ", "elif ", "while ")):
        code = code.partition(" ")[2].rpartition(":")[0]
    try:
        comparison = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None
    if origins.asking_operator(env.trace, event) or not isinstance(comparison, ast.Compare):
        return None
    if len(comparison.ops) != 1 or type(comparison.ops[0]) not in _WRITTEN_OPPOSITES:
        return None
    comparison.ops = [_WRITTEN_OPPOSITES[type(comparison.ops[0])]()]
    return code, ast.unparse(comparison)


def _advise_on_condition(
    draft: Draft, env: Environment, event: pb.Event, question: Expr, facts: list[Expr]
) -> None:
    text, opposite = env.text(question), env.text(_negated(question))
    answer = sampling.settled_by(question, facts) if facts else None
    if answer is not None:
        draft.note(
            "the known facts seem to settle this (tried on sample values), but torch does not combine them"
        )
        draft.help(f"state it in this very form first: torch._check({text if answer else opposite})")
        return
    if written := _as_written(env, event):
        text, opposite = written
    draft.help(
        f"if it always goes one way, say so first: torch._check({text}) or torch._check({opposite});"
        " that rejects inputs which eager accepts"
    )
    if origins.asking_operator(env.trace, event):
        draft.help("or use an operator that need not know, such as reshape for view, or a mask for a slice")
    else:
        draft.help(
            "if both ways are valid, remove the branch, or use torch.cond; if it is only a shortcut,"
            f" ask guard_or_false({text}), from torch.fx.experimental.symbolic_shapes"
        )


def _on_tensor(failure: Failure, note: str = "") -> Draft:
    """The question is about a tensor itself, and about no size or number that the user has a name for."""
    draft = failure.draft(
        "data_dependent", "the code needs a tensor's data while it is traced", "tensor_data"
    )
    draft.cause(failure.surfaced, note or failure.headline, *failure.stacks)
    draft.help(
        "for a branch on a tensor, use torch.cond or torch.where",
        ""
        if note or "branch" in failure.headline
        else "for .item() or a data-dependent size, set torch._dynamo.config.capture_scalar_outputs"
        " or capture_dynamic_output_shape_ops",
    )
    return draft
