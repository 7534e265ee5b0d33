"""Which guards a graph's result depends on. Many only chose a layout or a kernel, and any choice is right."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import origins
from shapediag_server.analysis.model.constructs import construct_of
from shapediag_server.analysis.model.export.runtimes import ONNX, Runtime
from shapediag_server.analysis.model.heuristics import heuristic_behind
from shapediag_server.analysis.model.requirements import is_required
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic.operators import CONDITIONS

_TUNING = frozenset(
    {"cpu_sum", "cpu_vector_width", "cpu_convolution", "tiny_product", "stride_order", "mix_order"}
)


def effect(runtime: Runtime, env: ShapeEnv, guard: int) -> str:
    """How the graph was built on it: "branch", "number", "shape_rule" or "backend_choice". Else empty."""
    trace, event, condition = env.trace, env.trace.event(guard), env.condition(guard)
    if event.guard.replayed or is_required(env, guard):
        return ""
    origin, heuristic = origins.origin_of(trace, "condition", guard), heuristic_behind(trace, event)
    if trace.expr(event.guard.asked).op not in CONDITIONS:
        return "" if construct_of(trace, guard).mechanism == "f_string" else "number"
    if origin == "user" and guard not in runtime.own_guards:
        return "branch"
    if _keeps_operators(runtime) or (heuristic and heuristic.slug in _TUNING):
        return ""
    if (
        origin == "backend"
        and condition.op == "Eq"
        and condition.args[0].op == "Symbol"
        and not condition.args[1].symbols
    ):
        return "number"
    if _is_zero_one_rule(condition) or _fits_operands(condition):
        return ""
    return "backend_choice" if origin == "backend" else "shape_rule"


def _keeps_operators(runtime: Runtime) -> bool:
    """Whether each operator works out its sizes anew when it runs, whichever rule it took when traced."""
    return runtime.kind == ONNX or (runtime.compile.row.backend == "eager" and not runtime.fact.size_read)


def _is_zero_one_rule(condition: Expr) -> bool:
    """Whether it says only that some size is not 0 or not 1."""
    if condition.op in ("And", "Or"):
        return all(map(_is_zero_one_rule, condition.args))
    if condition.op not in ("Ne", "Gt", "Ge", "Lt", "Le"):
        return False
    size, limit = condition.args[::-1] if condition.op in ("Lt", "Le") else condition.args
    limits = (0, 1, 2) if condition.op in ("Ge", "Le") else (0, 1)
    return limit.as_int in limits and not size.op.endswith("Mod")


def _fits_operands(condition: Expr) -> bool:
    """Such as a convolution's channels. Operators written in C++ leave no sign that they would raise."""
    return condition.op == "Eq" and not any(side.args for side in condition.args)
