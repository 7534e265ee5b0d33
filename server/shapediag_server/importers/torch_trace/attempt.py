"""The symbols and guards that a log holds for one attempt at one compile."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.importers.rows import Rows, is_users, read
from shapediag_server.importers.torch_trace.entries import Entry, text
from shapediag_server.torchtext.messages.tracebacks import Frame

_RANGE = re.compile(r"\[(\S+), (\S+)\]")
_PLUMBING = re.compile(r"/(?:_logging/|recording\.py|_traceback\.py)")
_OWN_STEPS = frozenset(
    {
        "_log_guard",
        "<lambda>",
        "_evaluate_expr",
        "_inner_evaluate_expr",
        "evaluate_expr",
        "evaluate_sym_node",
        "evaluate",
    }
)
# The innermost of these on torch's stack gives the phase.
_PHASES = (
    ("/_inductor/codegen/", "inductor_codegen"),
    ("/_inductor/scheduler.py", "inductor_codegen"),
    ("/_inductor/", "inductor_lowering"),
    ("/_aot_autograd/", "aot_autograd"),
    ("/_dynamo/guards.py", "guards"),
    ("/_dynamo/symbolic_convert.py", "dynamo"),
)


@dataclass
class Logged:
    """A guard as it was logged. The log does not say whether it was suppressed, or installed."""

    event: int
    expr: Expr
    user: Frame | None
    asked_by: list[Frame]


class Attempt:
    def __init__(
        self, rows: Rows, compile_id: int, attempt: int, *, outside_dynamo: bool, marked: bool
    ) -> None:
        """`marked`: torch would not have made any size symbolic by itself."""
        self.rows, self.compile = rows, compile_id
        self.environment = rows.add("environments", compile=compile_id, attempt=attempt)
        self._default_phase = "export" if outside_dynamo else "dynamo"
        self._marked = marked
        self._tensors: dict[tuple[str, str], dict[str, Any]] = {}
        self.births: dict[str, int] = {}
        self.symbol_of: dict[str, str] = {}
        self.replaced_by: dict[str, int] = {}
        self.inputs: dict[str, int] = {}
        self.guards: list[Logged] = []
        self._hints: dict[str, int] = {}

    def emit(self, entry: Entry | None = None, **fields: Any) -> int:
        place = self._place(entry) if entry else {"phase": self._default_phase}
        return self.rows.add(
            "events", compile=self.compile, environment=self.environment, **{**place, **fields}
        )

    def _place(self, entry: Entry) -> dict[str, Any]:
        torch_frames = [frame for frame in entry.stack if not is_users(frame)]
        names = [frame.function for frame in torch_frames]
        phase = next(
            (phase for frame in reversed(torch_frames) for part, phase in _PHASES if part in frame.file),
            self._default_phase,
        )
        user_stack = entry.user_stack
        if phase == "export" and not any(map(is_users, user_stack)):
            user_stack = [frame for frame in entry.stack if is_users(frame)]
        # The log has no operator's name, only the frames that show that one was running.
        operator = "an operator" if {"run_node", "dispatch", "__torch_dispatch__"} & set(names[-40:]) else ""
        if {"_check", "_check_with"} & set(names) and not {"dispatch", "__torch_dispatch__"} & set(names):
            operator = ""
        return {
            "phase": phase,
            "stack": self.rows.stack(user_stack),
            "torch_stack": self.rows.stack(_asking(entry)[-10:]),
            "torch_operator": "(a Backward node)" if "_engine_run_backward" in names else operator,
            "instruction": next((name for name in reversed(names) if re.fullmatch(r"[A-Z_]{4,}", name)), ""),
        }

    def read(self, entry: Entry) -> None:
        match entry.kind:
            case "describe_tensor":
                self._tensors[_tensor_key(entry)] = entry.fields
            case "describe_source":
                self._input(text(entry.fields.get("source")), self._tensors.get(_tensor_key(entry), {}))
            case "create_symbol" | "create_unbacked_symbol":
                self._symbol(entry)
            case "guard_added" | "guard_added_fast":
                self._guard(entry)
            case "symbolic_shape_specialization":
                self._replace(text(entry.fields.get("symbol")), read(text(entry.fields.get("value"))), entry)

    def _input(self, source: str, tensor: dict[str, Any]) -> None:
        layout = [tensor.get(name) for name in ("size", "stride")]
        if all(
            isinstance(each, list) and all(type(number) is int and abs(number) < 2**63 for number in each)
            for each in layout
        ):
            sizes, strides = ([self.rows.expr(number) for number in each or ()] for each in layout)
            real = pb.Value(
                is_tensor=True,
                sizes=sizes,
                strides=strides,
                dtype=text(tensor.get("dtype")).removeprefix("torch."),
            )
            self.inputs[source] = self.emit(input=pb.Input(source=source, real=real))

    def _symbol(self, entry: Entry) -> None:
        name, source = text(entry.fields.get("symbol")), text(entry.fields.get("source"))
        fact = pb.Symbol(name=name, source=source, backed=entry.kind == "create_symbol")
        if fact.backed:
            hint = read(text(entry.fields.get("val")))
            fact.hint = self.rows.expr(hint)
            fact.declaration.how = "a mark" if self._marked and ".size()" in source else ""
            self._hints[name] = hint.as_int or 0
            self.symbol_of[source] = name
        if limits := _RANGE.fullmatch(text(entry.fields.get("vr"))):
            fact.lower, fact.upper = (self.rows.expr(read(limit)) for limit in limits.groups())
        self.births[name] = self.emit(entry, symbol=fact)

    def _guard(self, entry: Entry) -> None:
        expr, asking, prefix = (
            read(text(entry.fields.get("expr"))),
            _asking(entry),
            text(entry.fields.get("prefix")),
        )
        names = [frame.function for frame in asking]
        fixed = expr.op == "Eq" and not {"guard_int", "guard_float"}.isdisjoint(names[-2:])
        fact = pb.Guard(
            expression=self.rows.expr(expr),
            asked=self.rows.expr(expr.args[0] if fixed else expr),
            status=pb.Guard.SUPPRESSED if "suppressed" in prefix else pb.Guard.LIVE,
            runtime_assert=prefix.startswith("runtime_assert")
            or any(name.startswith("u") for name in expr.symbols),
            stated="expect_true" in names[-3:],
            replayed=any(frame.function == "evaluate_guards_expression" for frame in entry.stack),
        )
        event = self.emit(entry, guard=fact)
        self.guards.append(Logged(event, expr, entry.user_stack[-1] if entry.user_stack else None, asking))
        if expr.op == "Eq" and len(expr.symbols) == 2 and all(side.atom in self._hints for side in expr.args):
            # The log has only replacements by constants. Of two equal symbols torch keeps the lesser name.
            kept, replaced = sorted(expr.symbols)
            self._replace(replaced, Expr.symbol(kept), entry)

    def _replace(self, symbol: str, target: Expr, entry: Entry) -> None:
        fact = pb.Replacement(
            symbol=symbol, target=self.rows.expr(target), reason=text(entry.fields.get("reason"))
        )
        event = self.emit(entry, replacement=fact, cause=self.guards[-1].event if self.guards else 0)
        self.replaced_by.setdefault(symbol, event)


def _tensor_key(entry: Entry) -> tuple[str, str]:
    return str(entry.fields.get("describer_id")), str(entry.fields.get("id"))


def _asking(entry: Entry) -> list[Frame]:
    return [
        frame
        for frame in entry.stack[-40:]
        if not is_users(frame) and frame.function not in _OWN_STEPS and not _PLUMBING.search(frame.file)
    ]
