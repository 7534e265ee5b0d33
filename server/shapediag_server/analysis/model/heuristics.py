"""The choices of torch's backends that add guards, known by the torch function that asks."""

from __future__ import annotations

from typing import NamedTuple

from shapediag_proto.tracefile import Expr, Trace
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.shape_envs import environment
from shapediag_server.symbolic.operators import INEQUALITIES
from shapediag_server.torchtext import frames, operators, sources
from shapediag_server.torchtext.heuristics import BY_ASKER, CHECKS_CONVOLUTION, FUSES

_FLIPPED = {"Lt": "Gt", "Le": "Ge", "Gt": "Lt", "Ge": "Le"}
_INT32_MAX = 2**31 - 1


class Heuristic(NamedTuple):
    slug: str
    # The guard with its constant factor divided out, where it compares one product with a number.
    threshold: Expr | None = None
    # For a fused reduction: the same limit on its number of rows, the symbol "rows".
    rows: Expr | None = None
    # For a split reduction: into how many parts.
    parts: str = ""


def heuristic_of(condition: Condition) -> Heuristic | None:
    return heuristic_behind(condition.compile.trace, condition.compile.trace.event(condition.event))


def heuristic_behind(trace: Trace, event: pb.Event) -> Heuristic | None:
    """The choice that a guard event comes from, if it is a known one."""
    if not event.HasField("guard") or event.guard.replayed:
        return None
    guard = environment(trace, event.environment).original(trace.expr(event.guard.expression))
    found = _identify(trace, event, guard)
    if found is None or (limit := _Limit.of(guard)) is None:
        return found
    found = found._replace(threshold=limit.on(limit.subject, limit.factor))
    if rows := _term(trace, event, "nrow"):
        per_unit, subject = _factored(rows)
        if subject is limit.subject and not limit.factor % per_unit:
            return found._replace(rows=limit.on(Expr.symbol("rows"), limit.factor // per_unit))
    return found


def _identify(trace: Trace, event: pb.Event, guard: Expr) -> Heuristic | None:
    asker = frames.asker(places.calls(trace, event.torch_stack))
    numbers = {abs(node.as_int) for node in guard.walk() if node.as_int is not None}
    if asker == FUSES and _term(trace, event, "nrow"):
        return Heuristic("mix_order")
    if asker == CHECKS_CONVOLUTION and guard.op in INEQUALITIES:
        # The same function checks that the sizes fit, so only the limit tells a choice from a requirement.
        if any(abs(number - _INT32_MAX) < 2**20 for number in numbers):
            return Heuristic("convolution_int32")
        env = environment(trace, event.environment)
        sizes = [sources.dimension_of(env.symbol(side.atom).source) for side in guard.args]
        on_batch = 16 in numbers and any(size and size[1] == 0 for size in sizes)
        on_cpu = not trace.header.device
        return Heuristic("cpu_convolution") if on_cpu and (on_batch or 20480 in numbers) else None
    operator = operators.short_name(trace.operator(event.operator).name)
    if operator == "scaled_dot_product_attention" and trace.header.device and not event.torch_operator:
        on_limit = guard.op in INEQUALITIES and not numbers.isdisjoint({128, 256, 65535, 65536})
        chooses = on_limit or any(node.op.endswith("Mod") for node in guard.walk())
        return Heuristic("attention_backend") if chooses else None
    slug, block = BY_ASKER.get(asker), _term(trace, event, "split_size")
    if slug == "int32" and block and block.op == "FloorDiv" and block in set(guard.walk()):
        return Heuristic("split_int32", parts=block.args[-1].atom)
    return Heuristic(slug) if slug else None


def _term(trace: Trace, event: pb.Event, name: str) -> Expr | None:
    return next((trace.expr(term.value.scalar) for term in event.terms if term.name == name), None)


def _factored(product: Expr) -> tuple[int, Expr]:
    """A product's positive constant factor, and the rest of it."""
    factor = product.args[0].as_int if product.op == "Mul" and len(product.args) > 1 else None
    if not factor or factor < 0:
        return 1, product
    return factor, product.args[1] if len(product.args) == 2 else Expr("Mul", product.args[1:])


class _Limit(NamedTuple):
    """A guard of the form `factor * subject OP number`."""

    factor: int
    subject: Expr
    op: str
    number: int

    @classmethod
    def of(cls, guard: Expr) -> _Limit | None:
        if guard.op not in INEQUALITIES:
            return None
        left, right = guard.args
        if right.as_int is not None:
            return cls(*_factored(left), guard.op, right.as_int)
        return None if left.as_int is None else cls(*_factored(right), _FLIPPED[guard.op], left.as_int)

    def on(self, subject: Expr, divisor: int) -> Expr:
        """The comparison, with both sides divided."""
        rounded = -(-self.number // divisor) if self.op in ("Lt", "Ge") else self.number // divisor
        return Expr(self.op, (subject, Expr.integer(rounded)))
