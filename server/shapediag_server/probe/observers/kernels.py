"""Inductor's generated code: the Triton kernels that it launches, and symbols that it fails to bind."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import sympy

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.locating.nodes import inductor_nodes
from shapediag_server.probe.locating.phases import phase_of
from shapediag_server.probe.locating.subjects import triton_name
from shapediag_server.probe.observers.unbound_reads import unbound_reads
from shapediag_server.probe.output.encoding import has_plain_layout
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session


def _arguments(call_args: Any, raw_keys: Any, triton_meta: Any) -> Iterator[tuple[str, Any]]:
    """Each argument under its parameter's name. What follows the parameters is the grid."""
    signature = (triton_meta or {}).get("signature", {})
    if raw_keys and any(raw_keys):
        names = [name for name in raw_keys if name]
    else:
        names = [name for name in signature if signature[name] != "constexpr" or _is_one(name, triton_meta)]
    for position, argument in enumerate(call_args):
        name = names[position] if position < len(names) else "grid"
        # A kernel's numel is passed through a variable that stands for its expression.
        yield name, getattr(argument, "inner_expr", argument)


def _is_one(name: str, triton_meta: Any) -> bool:
    """An argument that equals 1 is declared a constant, and is passed all the same."""
    return bool(triton_meta.get("constants", {}).get(name) == 1) and name.islower()


def _in_shape_symbols(expression: Any, graph: Any) -> Any:
    """Inductor computes some sizes ahead, as ps0, ps1..., and one may be made of others."""
    precomputed = graph.sizevars.inv_precomputed_replacements
    for _ in precomputed:
        if expression.free_symbols.isdisjoint(precomputed):
            break
        expression = expression.xreplace(precomputed)
    return expression


@observes("torch._inductor.codegen.wrapper:PythonWrapperCodegen.generate_kernel_call")
def _launch(
    session: Session,
    wrapper: Any,
    kernel_name: str,
    call_args: Any,
    *,
    triton: bool = True,
    raw_keys: Any = None,
    triton_meta: Any = None,
    **_: Any,
) -> None:
    if not triton:
        return
    graph = sys.modules["torch._inductor.virtualized"].V.graph
    fact = pb.Kernel(name=as_text(kernel_name))
    written: Any = getattr(getattr(graph.scheduler, "current_node", None), "node", None)
    if type(written).__name__ == "UserDefinedTritonKernel":
        table = sys.modules["torch._higher_order_ops.triton_kernel_wrap"].kernel_side_table
        fact.name, fact.user_defined = triton_name(table.get_kernel(written.kernel_idx)), True
    for name, argument in _arguments(call_args, raw_keys, triton_meta):
        if isinstance(argument, sympy.Basic) and argument.free_symbols:
            fact.arguments.add(name=name, value=session.encoder.value(_in_shape_symbols(argument, graph)))
    thread, nodes = session.thread(), inductor_nodes()
    place = session.locator.describe_nodes(nodes) if nodes else {}
    session.queue(
        thread,
        session.env(graph.sizevars.shape_env),
        {**place, "phase": phase_of(thread), "kernel": fact},
    )


def _sizes_holding(graph: Any, name: str) -> Iterator[Any]:
    for tensor in filter(has_plain_layout, graph.example_inputs or ()):
        for size in (each.node._expr for each in tensor.size() if not isinstance(each, int)):
            if size.args and any(symbol.name == name for symbol in size.free_symbols):
                yield size


@observes("torch._inductor.graph:GraphLowering.codegen")
def _generated(session: Session, graph: Any) -> Observation:
    call = yield
    source = getattr(call.result[0], "value", None) if call.error is None else None
    for read in unbound_reads(source) if isinstance(source, str) else ():
        fact = pb.UnboundSymbol(name=read.name, function=read.function, code=as_text(read.code, 300))
        fact.held_in.extend(map(session.encoder.expr, _sizes_holding(graph, read.name)))
        session.emit(
            session.env(graph.sizevars.shape_env), {"phase": phase_of(session.thread())}, unbound=fact
        )
    session.log.flush()
