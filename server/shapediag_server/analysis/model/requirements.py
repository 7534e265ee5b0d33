"""Which guards eager mode needs as well. A size that fails one of those is no loss."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import dataflow, origins, places, syntax
from shapediag_server.analysis.model.heuristics import heuristic_behind
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic.operators import CONDITIONS, INEQUALITIES
from shapediag_server.symbolic.solving import relation
from shapediag_server.torchtext import frames, operators, sources
from shapediag_server.torchtext.heuristics import CHECKS_CONVOLUTION


def is_required(env: ShapeEnv, guard: int) -> bool:
    trace, event = env.trace, env.trace.event(guard)
    if requirement(env, guard):
        return False
    if event.guard.stated or origins.origin_of(trace, "condition", guard) == "declaration":
        return True
    if trace.expr(event.guard.asked).op not in CONDITIONS:
        return False
    if event.guard.HasField("otherwise_raises"):
        raises = event.guard.otherwise_raises
    else:
        raises = syntax.role(places.innermost(trace, event.stack)) == "assert"
    return raises or _fits_kernel(env, guard) or _ends_table(env, guard)


def ties_inputs(env: ShapeEnv, guard: int) -> bool:
    """Whether an operator found sizes of two inputs equal, such as the lengths of tokens and their mask.

    Its other case mostly broadcasts or raises, but the trace does not show that.
    """
    condition = env.condition(guard)
    tensors = {sources.holder(env.symbol(name).source) for name in condition.symbols}
    by_operator = origins.asking_operator(env.trace, env.trace.event(guard))
    return (
        env.trace.expr(env.trace.event(guard).guard.asked).op in ("Eq", "Ne")
        and condition.op == "Eq"
        and len(tensors) > 1
        and bool(by_operator)
    )


def _fits_kernel(env: ShapeEnv, guard: int) -> bool:
    """A convolution checks in C++ that its input is as large as its kernel, so no frame shows the raise."""
    event = env.trace.event(guard)
    in_convolution = frames.asker(places.calls(env.trace, event.torch_stack)) == CHECKS_CONVOLUTION
    return (
        in_convolution and env.condition(guard).op in INEQUALITIES and not heuristic_behind(env.trace, event)
    )


def requirement(env: ShapeEnv, guard: int) -> list[Expr]:
    """What eager mode needs in its place, where that is less.

    torch never takes a size of a ShapesSpec for 1, so it asserts equality where eager would also broadcast.
    """
    condition = env.condition(guard)
    if condition.op != "Eq" or condition.symbols.isdisjoint(env.specs):
        return []
    if not frames.broadcasts(places.calls(env.trace, env.trace.event(guard).torch_stack)):
        return []
    return [Expr("Or", tuple(relation("Eq", side, 1) for side in condition.args))]


def _ends_table(env: ShapeEnv, guard: int) -> bool:
    """Whether it keeps a slice inside a fixed tensor, as in table[:n], and that slice must later fit n.

    Past the end eager cuts the slice short, and fails only where it meets a tensor of the whole length.
    """
    trace, event, condition = env.trace, env.trace.event(guard), env.condition(guard)
    if condition.op not in INEQUALITIES or origins.asking_operator(trace, event) not in operators.SLICE:
        return False
    varying = env.resolve(condition).symbols

    def is_sized(operator: int) -> bool:
        sizes = (size for size in dataflow.sizes_of(trace, operator) if size.dimension is not None)
        return any(not varying.isdisjoint(env.resolve(size.expr).symbols) for size in sizes)

    if any(map(is_sized, dataflow.operands(trace, event.operator))):
        return False
    from_slice = {event.operator}
    for operator in (each for each in dataflow.operators_of(trace, env.id) if each > event.operator):
        sized = [each for each in dataflow.operands(trace, operator) if is_sized(each)]
        if from_slice.isdisjoint(sized):
            continue
        joins = operators.short_name(trace.operator(operator).name) in operators.JOIN
        if not joins and not from_slice.issuperset(sized):
            return True
        from_slice.add(operator)
    return False
