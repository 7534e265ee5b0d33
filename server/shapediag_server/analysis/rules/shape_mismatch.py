"""shape_mismatch: sizes or strides disagree, between operands or between a fake and a real kernel."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis import dataflow, names, places
from shapediag_server.analysis.dataflow import Size
from shapediag_server.analysis.drafts import Draft
from shapediag_server.analysis.environment import Environment, environment
from shapediag_server.analysis.failures import Failure
from shapediag_server.symbolic import value_of

_OPERATOR_IN_MESSAGE = re.compile(r"torch\.ops\.([\w.]+)")
_METADATA_CHECKS = re.compile(
    r"expected size \d+==\d+|^output \d+ where|wrong number of dimensions|fake (?:kernel|impl)"
)
_Pair = tuple[Size, Size]


def explain(failure: Failure) -> Draft | None:
    said = failure.match is not None and failure.match.kind == "shape_mismatch"
    checked = failure.in_compile and bool(failure.operator_name) and failure.held_expr("_check_with", "cond")
    if not failure.in_compile and _METADATA_CHECKS.search(failure.root.message):
        return _fake_against_real(failure)
    if not said and not (checked and checked.symbols):
        return _failed_assertion(failure)
    if not failure.in_compile and failure.in_graph and (custom := _custom_ancestor(failure)):
        return _suspect_kernel(failure, custom)
    return _between_operands(failure)


def _layout(env: Environment, value: pb.Value) -> str:
    def numbers(ids: Iterable[int]) -> str:
        return ", ".join(env.text(env.trace.expr(each)) for each in ids)

    return f"sizes [{numbers(value.sizes)}]" + (
        f" and strides [{numbers(value.strides)}]" if value.strides else ""
    )


def _checked_operator(failure: Failure) -> int:
    if failure.event.operator:
        return failure.event.operator
    named = _OPERATOR_IN_MESSAGE.search(failure.root.message)
    wanted = names.operator_name(named[1]) if named else ""
    rows = failure.trace.record.operators
    matches = [each for each in range(len(rows), 0, -1) if names.operator_name(rows[each - 1].name) == wanted]
    same_compile = [
        each for each in matches if rows[each - 1].environment == rows[matches[0] - 1].environment
    ]
    return same_compile[-1] if matches else 0


def _fake_against_real(failure: Failure) -> Draft:
    trace, operator = failure.trace, _checked_operator(failure)
    row = trace.operator(operator)
    env, name = environment(trace, row.environment), names.operator_name(row.name) or "an operator"
    draft = failure.draft("shape_mismatch", f"the fake and the real kernel of {name} disagree", "fake_kernel")
    draft.concerns(row.compile)
    if not operator:
        draft.step(failure.call, failure.headline)
        draft.note("the error names no operator that the trace holds, so the cause is unknown")
        return draft
    index = re.match(r"output (\d+)", failure.root.message)
    results = trace.result(operator)
    position = int(index[1]) if index else 0 if len(results) == 1 else len(results)
    fake = results[position] if position < len(results) else None
    real = next(
        (each.value for each in failure.held if each.name in ("rv", "tensor") and each.value.is_tensor), None
    )
    which = f" for output {position}" if fake and len(results) > 1 else ""
    promised = f"promises {_layout(env, fake)}{which}" if fake else "promises another layout"
    returned = f"returned {_layout(env, real)}" if real else f"disagrees: {failure.headline}"
    call = places.innermost(trace, row.stack)
    if row.fake_kernel:
        draft.cause(places.innermost(trace, row.fake_kernel), f"the fake kernel {promised}", row.stack)
        draft.step(places.innermost(trace, row.real_kernel), f"the real kernel {returned}")
        draft.step(call, f"{name} is called here")
        draft.help(
            "give the fake result the real one's sizes and strides; if only strides differ, .contiguous()"
            " on the real result works too",
            "torch.library.opcheck tests that the two agree; after changing a fake kernel, clear Inductor's cache",
        )
    else:
        draft.cause(call, f"torch's shape rule for {name} {promised}", row.stack, *failure.stacks)
        draft.note(f"the real kernel {returned}")
        draft.note(failure.headline if real and fake and not fake.strides else "")
        draft.note("this is a bug in torch: its shape rule does not describe its kernel for these inputs")
        draft.help(
            "give it inputs that it need not resize or restride: allocated at their final size, and contiguous"
        )
    return draft


def _custom_ancestor(failure: Failure) -> int:
    """A custom operator of the failing graph. Sizes that passed tracing can only differ if one lied."""
    rows = failure.trace.record.operators
    for env in failure.environments()[:1]:
        custom = [each for each in dataflow.operators_of(failure.trace, env.id) if rows[each - 1].fake_kernel]
        earlier = [each for each in custom if not failure.event.operator or each < failure.event.operator]
        if len({rows[each - 1].fake_kernel for each in earlier}) == 1:
            return earlier[0]
    return 0


def _suspect_kernel(failure: Failure, operator: int) -> Draft:
    trace, row = failure.trace, failure.trace.operator(operator)
    env, name = environment(trace, row.environment), names.operator_name(row.name)
    draft = failure.draft(
        "shape_mismatch", f"the fake kernel of {name} probably disagrees with the real one", "fake_kernel"
    )
    draft.inferred()
    promised = "; ".join(_layout(env, value) for value in trace.result(operator)[:2] if value.is_tensor)
    draft.cause(places.innermost(trace, row.fake_kernel), f"promises {promised}", row.stack)
    draft.step(places.innermost(trace, row.real_kernel), "the real kernel")
    draft.step(failure.surfaced, failure.headline)
    draft.note(
        f"these sizes agreed while tracing, and {name} is the graph's only operator with a fake kernel of yours"
    )
    draft.help(
        "compare the two with torch.library.opcheck, and give the fake result the real sizes and strides"
    )
    return draft


def _disagreeing(failure: Failure) -> _Pair | None:
    """Two sizes of different operands that had to be equal and are not."""
    trace, env = failure.trace, failure.env
    sizes = dataflow.operand_sizes(trace, failure.event.operator)
    pairs = [
        (first, second)
        for first, second in itertools.combinations(sizes[:64], 2)
        if first.operator != second.operator and _value(env, first) != _value(env, second)
    ]
    guard = trace.event(failure.last("guard"))
    conditions = [failure.held_expr("_check_with", "cond")]
    if guard.operator == failure.event.operator:
        conditions.append(trace.expr(guard.guard.asked))
    for condition in conditions:
        if condition is not None and condition.op in ("Eq", "Ne"):
            wanted = {value_of(side, env.hints) for side in condition.args}
            found = [pair for pair in pairs if {_value(env, size) for size in pair} == wanted]
            exact = [
                pair for pair in found if {env.resolve(size.expr) for size in pair} == set(condition.args)
            ]
            if found:
                return (exact or found)[0]
    # With static sizes there is no condition, but the operands' sizes are all known.
    name = failure.operator_name
    if name in ("matmul", "mm", "bmm", "linear", "addmm"):
        inner = [pair for pair in pairs if pair[0].dimension == pair[0].rank - 1 and pair[1].rank >= 2]
        return next(
            (pair for pair in inner if pair[1].dimension == pair[1].rank - (1 if name == "linear" else 2)),
            None,
        )
    said = {int(number) for number in re.findall(r"\b\d{1,18}\b", failure.headline)}
    aligned = [
        (first, second)
        for first, second in pairs
        if first.rank - (first.dimension or 0) == second.rank - (second.dimension or 0)
        if {_value(env, first), _value(env, second)} <= said - {1}
    ]
    return (
        aligned[0] if len({frozenset(_value(env, size) for size in pair) for pair in aligned}) == 1 else None
    )


def _value(env: Environment, size: Size) -> object:
    value = value_of(size.expr, env.hints)
    return env.resolve(size.expr) if value is None else value


def _origin(env: Environment, size: Size) -> Size:
    resolved = env.resolve(size.expr)
    return dataflow.size_origin(env.trace, size, lambda expr: env.resolve(expr) is resolved)


def _describe(env: Environment, size: Size) -> str:
    value, name = value_of(size.expr, env.hints), dataflow.size_name(env, size)
    formula = env.text(size.expr)
    parts = [formula] if size.expr.symbols and formula != name else []
    return f"{name} is {' = '.join([*parts, *([] if value is None else [str(value)])]) or 'not known'}"


def _between_operands(failure: Failure) -> Draft:
    trace, env, operator = failure.trace, failure.env, failure.operator_name or "an operator"
    draft = failure.draft("shape_mismatch", f"the sizes given to {operator} do not fit", "operands")
    pair = _disagreeing(failure) if failure.in_compile else None
    if pair is None:
        condition = failure.held_expr("_check_with", "cond")
        if not failure.in_compile:
            draft.step(failure.surfaced, failure.headline)
            draft.note("this ran outside any compile, so the trace does not hold where these sizes came from")
        elif condition is not None and condition.symbols:
            draft.cause(failure.surfaced, f"{operator} needs {env.text(condition)}", *failure.stacks)
            draft.born(env, condition.symbols)
            draft.note(failure.headline)
        else:
            draft.cause(failure.surfaced, failure.headline, *failure.stacks)
        draft.help(
            "run this call without compiling: if it fails there too, the model does not support these sizes"
        )
        return draft

    made = [_origin(env, size) for size in pair]
    values = [value_of(size.expr, env.hints) for size in pair]
    shown = [
        env.text(size.expr) if value is None else str(value) for size, value in zip(pair, values, strict=True)
    ]
    draft.retitle(f"{operator} needs two sizes to agree, and gets {shown[0]} and {shown[1]}")
    # A size that the model computed is the suspect. One that comes from a weight may be what is wrong instead.
    computed = [size for size in made if not dataflow.is_input(trace, size.operator)]
    fixed = any(dataflow.is_weight(trace, size.operator) for size in made)
    suspect = max(computed, key=lambda size: size.operator) if computed and not fixed else None
    for size in made:
        place = dataflow.operator_place(trace, size.operator)
        if size is suspect:
            draft.cause(place, _describe(env, size), trace.operator(size.operator).stack, *failure.stacks)
        else:
            draft.step(place, _describe(env, size))
    meeting = f"{operator} needs them to be equal"
    if suspect is None:
        draft.cause(failure.surfaced, meeting, *failure.stacks)
        draft.help("pass inputs whose sizes agree, or slice or pad one operand to the other's size")
    else:
        other = made[0] if made[1] is suspect else made[1]
        draft.step(failure.surfaced, meeting)
        draft.inferred()
        draft.help(
            f"take this size from the other operand, {dataflow.size_name(env, other)}, instead of computing it"
        )
    if None not in values:
        draft.note("these are the real sizes of this call, so it fails without compiling too")
    return draft


def _failed_assertion(failure: Failure) -> Draft | None:
    """The user's own assert or raise, right after a guard on the same or the previous line."""
    trace, place = failure.trace, failure.surfaced
    event_id = failure.last("guard")
    event = trace.event(event_id)
    asked = places.event_place(trace, event) if event_id else None
    if asked is None or place is None or failure.operator_name or asked.file != place.file:
        return None
    if not 0 <= place.line - asked.line <= 1 or not place.source.lstrip().startswith(("assert", "raise")):
        return None
    env = environment(trace, event.environment)
    condition: Expr = env.condition(event_id)
    draft = failure.draft(
        "shape_mismatch", f"the code rejects these sizes: {env.text(condition)}", "assertion"
    )
    draft.born(env, condition.symbols)
    draft.cause(place, failure.headline, *failure.stacks)
    draft.help("pass sizes that this code accepts: it rejects these without compiling too")
    return draft
