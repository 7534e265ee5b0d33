"""Sizes that a ShapesSpec declares. torch makes each an unbacked symbol, and states its range as asserts."""

from __future__ import annotations

from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection.frames import outward, wrapper_frame
from shapediag_server.probe.observers.declarations import remember
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.torchtext import sources

_SPEC, _SHAPES = "torch.fx.experimental.dynamic_spec", "torch.fx.experimental.symbolic_shapes"


def _stack(session: Session, written: Any) -> int:
    return session.declarations.get(written, ("", 0, None))[1]


@observes(f"{_SPEC}:IntVar.__init__", required=False)
def _variable(session: Session, variable: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    if call.error is None:
        remember(session, variable.sympy_sym, "ShapesSpec", variable)


@observes(f"{_SPEC}:ShapesSpec.__init__", required=False)
def _spec(session: Session, spec: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    # Strict export makes a second spec with the same assumptions.
    for each in spec._assumptions if call.error is None else ():
        if each.node._expr not in session.declarations:
            remember(session, each.node._expr, "ShapesSpec", spec)


def _declaration(session: Session, spec: Any) -> pb.Declaration:
    if not hasattr(spec, "sympy_sym"):
        stacks = (_stack(session, each) for each in spec.node._expr.free_symbols)
        return pb.Declaration(how="ShapesSpec", stack=max(stacks, default=0))
    is_size = any(each.__name__ == "ShapeVar" for each in type(spec).__mro__)
    return pb.Declaration(
        how="ShapeVar" if is_size else "IntVar",
        name="" if spec.name == "anon" else as_text(str(spec.name)),
        lower=session.encoder.expr(spec.min),
        upper=session.encoder.expr(spec.max),
        stack=_stack(session, spec.sympy_sym),
    )


@observes(f"{_SHAPES}:_wire_spec_slot", "torch._dynamo.variables.builder:_wire_spec_slot", required=False)
def _bound(session: Session, spec: Any, size: Any) -> Observation:
    thread, state, symbol = session.thread(), session.env(size.node.shape_env), size.node._expr
    declared = _declaration(session, spec)
    state.has_spec = True
    for source, birth in state.sources.items():
        if birth == state.births.get(symbol) and not sources.property_of(source):
            state.entered[source] = session.encoder.value(size)
    # The finding needs the variable that holds it, to write an assumption about it.
    session.syntax.note(declared.stack)
    session.emit(state, spec_binding=pb.SpecBinding(symbol=str(symbol), declaration=declared))
    thread.declared_at = declared.stack
    yield
    thread.declared_at = 0


@observes(f"{_SHAPES}:_emit_pending_spec_assumption", required=False)
def _assumed(session: Session, env: Any, assumption: Any) -> Observation:
    thread = session.thread()
    outer = thread.declared_at
    thread.declared_at = _stack(session, assumption) or outer
    yield
    thread.declared_at = outer


@observes(f"{_SHAPES}:_finalize_spec_wiring", required=False)
def _other_inputs(session: Session, env: Any) -> None:
    """Non-strict export keeps static tensors and the values of ints from the ShapeEnv."""
    caller = next(each for each in outward(wrapper_frame()) if each.f_code.co_name != "hooked")
    if caller.f_code.co_name != "_make_fake_inputs_with_spec":
        return
    state, held = session.env(env), caller.f_locals
    state.has_spec = True
    for source, real in zip(held["leaf_sources"], held["flat_args"], strict=True):
        value = session.encoder.value(real)
        if source.name not in state.inputs and (value.is_tensor or type(real) is int):
            if value.is_tensor:
                state.entered[source.name] = value
            session.emit(state, input=pb.Input(source=source.name, real=value))


@observes("torch.export._trace:_get_range_constraints", required=False)
def _exported(session: Session, *_: Any, **__: Any) -> Observation:
    """With a spec, export produces no guards, and so never lists its inputs as it otherwise does."""
    call = yield
    scopes = session.thread().scopes
    envs = [env for scope in scopes[-1:] for reference in scope.envs if (env := reference()) is not None]
    for state in [each for each in map(session.env, envs) if each.has_spec and call.error is None][-1:]:
        fact = pb.GuardSet(final=True)
        for name, value in state.entered.items():
            if sources.is_argument(name):
                fact.inputs.add(name=name, value=value)
        session.emit(state, {"phase": "guards"}, guard_set=fact)
