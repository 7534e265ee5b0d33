"""The things that run a graph with fewer checks than torch's own, and what each still checks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.tracefile import Expr
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.model import dataflow, origins, places
from shapediag_server.analysis.model.compiles import Compile, Condition
from shapediag_server.analysis.model.export import exports
from shapediag_server.analysis.model.export.retries import attempts
from shapediag_server.analysis.model.places import Place
from shapediag_server.symbolic import value_of
from shapediag_server.torchtext import paths, sources

FILTER, ONNX, AOTI = "guard_filter", "onnx", "aoti"
# What ExportedProgram.module() returns, where it has no guard function.
MODULE = "module"


@dataclass(frozen=True)
class Runtime:
    compile: Compile
    # The Enforcement event.
    id: int

    @property
    def fact(self) -> pb.Enforcement:
        return self.compile.trace.event(self.id).enforcement

    @property
    def kind(self) -> str:
        return self.fact.runner

    @property
    def place(self) -> Place | None:
        """The call that made it."""
        trace = self.compile.trace
        return places.own(trace, trace.event(self.id).stack) or places.call_place(trace, self.compile.id)

    @property
    def owns_export(self) -> bool:
        """Whether the export was only a step on the way to it, so that the user holds no exported program."""
        return self.kind == ONNX and self.compile.row.retried_by == paths.ONNX_EXPORTER

    @property
    def stands_for_export(self) -> bool:
        """Whether the user calls no other form of the exported program, which would check its guards."""
        return self.owns_export or self.kind == MODULE

    @property
    def abandoned(self) -> list[Compile]:
        """The exports that failed before the one that it was made of."""
        return attempts(self.compile)[:-1] if self.owns_export else []

    @cached_property
    def own_guards(self) -> list[int]:
        """Those that came up after the export had ended, as its graph was decomposed or compiled."""
        env = self.compile.env
        return [
            each
            for each in env.guards
            if self.compile.end_event < each < self.id
            if self.kind == AOTI or env.trace.event(each).phase not in origins.BACKEND_PHASES
            if not self._is_only_for_fake_tensors(each)
        ]

    def _is_only_for_fake_tensors(self, guard: int) -> bool:
        """Whether its operator stayed whole, and no size that it fixed became a number of the converted graph."""
        env, fact = self.compile.env, self.fact
        if env.trace.event(guard).torch_operator not in fact.operators:
            return False
        symbols, operators = env.condition(guard).symbols, dataflow.operators_of(env.trace, env.id)
        sizes = (size.expr for each in operators for size in dataflow.sizes_of(env.trace, each))
        return all(value_of(each, env.hints) not in fact.numbers for each in sizes if each.symbols & symbols)

    @cached_property
    def checks(self) -> list[Condition]:
        """All for which it refuses a call."""
        compiled = self.compile
        asserts = [
            exports.as_condition(compiled, each, exports.RUNTIME_ASSERT)
            for each in exports.input_guards(compiled)
            if self.fact.keeps_asserts and compiled.trace.event(each).guard.runtime_assert
        ]
        kept = filter(self.keeps, compiled.conditions) if self.kind == FILTER else self._on_inputs()
        return [*kept, *asserts]

    def keeps(self, condition: Condition) -> bool:
        """Whether one of Dynamo's conditions is still checked after a filter."""
        fact, expr = self.fact, condition.expr
        if condition.number and fact.keeps_shape_guards:
            return True
        if expr.op != "Eq" or expr.args[0].op != "Symbol":
            return False
        source, of_tensor = expr.args[0].atom, bool(sources.property_of(expr.args[0].atom))
        if expr.args[1].symbols:
            return of_tensor and fact.checks_equalities and condition.kind != "condition"
        if of_tensor:
            return fact.checks_constants or sources.holder(source) not in fact.unguarded
        return not condition.number and source not in fact.unguarded

    def _on_inputs(self) -> Iterator[Condition]:
        compiled, fact, env = self.compile, self.fact, self.compile.env
        if self.kind == MODULE:
            yield from (each for each in exports.input_checks(compiled) if each.kind != "condition")
            return
        first: dict[Expr, str] = {}
        for source, size in exports.input_sizes(compiled).items():
            texts = []
            if not sources.property_of(source):
                continue
            if not (size := env.resolve(size, self.id)).symbols:
                texts += [f"{source} == {size.atom}"] * fact.checks_constants
            elif first.setdefault(size, source) != source:
                texts += [f"{source} == {first[size]}"] * fact.checks_equalities
            elif fact.checks_bounds:
                lower, upper = exports.range_of(env, size, self.id)
                texts += [f"{lower} <= {source}"] * (lower is not None)
                texts += [f"{source} <= {upper}"] * (upper is not None)
            for text in texts:
                yield Condition(compiled, text, "equality" if " == " in text else "range", 0, 0, source)


def runtimes(compiled: Compile) -> list[Runtime]:
    found = compiled.trace.event_ids("enforcement", compile=compiled.id) if compiled.has_guards else ()
    return [Runtime(compiled, each) for each in found]


def is_onnx_step(compiled: Compile) -> bool:
    """Whether torch.onnx.export ran this export itself, and got its file in the end."""
    return any(each.owns_export for each in runtimes(attempts(compiled)[-1]))
