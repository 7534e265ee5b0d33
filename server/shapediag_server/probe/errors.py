"""Exceptions, with their causes and the symbolic values that their frames hold."""

from __future__ import annotations

import dis
import linecache
import re
import traceback
import types
from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.sym_node import SymNode

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import context
from shapediag_server.probe.encoding import SYMBOLIC, has_plain_layout
from shapediag_server.probe.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.stacks import (
    GENERATED,
    HIDDEN,
    Site,
    instruction_at,
    is_rewritten,
    is_users,
    owner,
    site_of,
    summarised,
)

_MAX_CHAIN = 8
_MAX_FRAMES = 400
_MAX_TORCH_FRAMES_WITH_VALUES = 14
_MAX_VALUES = 24
_MAX_ITEMS = 8
_MAX_REMEMBERED = 256
_SYMBOL_NAME = re.compile(r"^(?:s|u|zu?f)\d+$")


def chain_of(error: BaseException) -> list[BaseException]:
    """The exception and its causes. `raise ... from None` hides a cause only from the printout."""
    chain: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and len(chain) < _MAX_CHAIN and all(current is not each for each in chain):
        chain.append(current)
        inner = vars(current).get("inner_exception")
        current = inner if isinstance(inner, BaseException) else current.__cause__ or current.__context__
    return chain


def _message(error: BaseException) -> str:
    try:
        return as_text(str(error))
    except Exception:
        return "<the message could not be printed>"


def _entries(error: BaseException) -> list[types.TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        code, callee = entry.tb_frame.f_code, entry.tb_next
        # Where Dynamo's rewritten function calls its graph, the line is not one that the user wrote.
        calls_graph = (
            callee and callee.tb_frame.f_code.co_filename.endswith("eval_frame.py") and is_rewritten(code)
        )
        if owner(code.co_filename) != HIDDEN and not calls_graph:
            entries.append(entry)
        entry = callee
    return entries[-_MAX_FRAMES:]


def _shape_values(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if issubclass(kind, (*SYMBOLIC, SymNode, sympy.Basic)) or has_plain_layout(value):
        yield name, value
    elif depth < 2 and kind in (list, tuple, torch.Size, set):
        for index, item in enumerate(list(value)[:_MAX_ITEMS]):
            yield from _shape_values(f"{name}[{index}]", item, depth + 1)
    elif depth < 2 and kind is dict:
        for key, item in list(value.items())[:_MAX_ITEMS]:
            if type(key) in (str, int):
                yield from _shape_values(f"{name}[{key!r}]", item, depth + 1)


def _variables(frame: types.FrameType, users: bool) -> dict[str, Any]:
    """A frame's locals; for the user's frames also the globals and attributes of self that it names."""
    names = frame.f_code.co_names
    variables = {name: value for name, value in frame.f_locals.items() if isinstance(name, str)}
    if users and frame.f_code.co_name != "<module>":
        variables.update({name: frame.f_globals[name] for name in names if name in frame.f_globals})
        if isinstance(variables.get("self"), torch.nn.Module):
            held = vars(variables["self"])
            variables.update({f"self.{name}": held[name] for name in names if name in held})
    return variables


def _assignment(entry: types.TracebackType, variable: str) -> list[Site]:
    """The last statement before the failing one that stores to a variable."""
    code, name = entry.tb_frame.f_code, variable.partition("[")[0].removeprefix("self.")
    starts = {offset: line for offset, line in dis.findlinestarts(code) if line}
    line, found = 0, 0
    for instruction in dis.get_instructions(code):
        if instruction.offset >= entry.tb_lasti:
            break
        line = starts.get(instruction.offset, line)
        stored = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opname.startswith("STORE_") and name in stored:
            found = line
    return [Site(code.co_filename, found, code.co_name)] if found else []


def _frame_values(session: Session, entry: types.TracebackType, frame_id: int) -> pb.FrameValues:
    frame = entry.tb_frame
    users = is_users(frame.f_code.co_filename)
    row = pb.FrameValues(frame=frame_id)
    for variable, held in _variables(frame, users).items():
        if type(held).__name__ == "ShapeEnv" and held in session.envs:
            row.values.add(name=variable, value=pb.Value(type="ShapeEnv", environment=session.envs[held].id))
        for name, value in _shape_values(variable, held):
            if len(row.values) < _MAX_VALUES:
                assigned = session.stacks.push(_assignment(entry, name)) if users else 0
                row.values.add(name=as_text(name, 200), value=session.encoder.value(value), assigned=assigned)
    return row


def _exception(session: Session, error: BaseException, with_values: bool) -> pb.Raised:
    kind = type(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    row = pb.Raised(type=as_text(name), message=_message(error))
    entries, frame_ids = _entries(error), []
    for entry in entries:
        row.traceback = session.stacks.push(
            [site_of(entry.tb_frame, entry.tb_lineno, entry.tb_lasti)], row.traceback
        )
        frame_ids.append(row.traceback)
    if entries:
        session.syntax.note(row.traceback, instruction_at(entries[-1].tb_frame.f_code, entries[-1].tb_lasti))
    for depth, (entry, frame_id) in enumerate(zip(entries[::-1], frame_ids[::-1], strict=True)):
        wanted = depth < _MAX_TORCH_FRAMES_WITH_VALUES or is_users(entry.tb_frame.f_code.co_filename)
        if with_values and wanted and len(row.frames) < 2 * _MAX_TORCH_FRAMES_WITH_VALUES:
            values = _frame_values(session, entry, frame_id)
            if values.values:
                row.frames.append(values)
    return row


def _traced_value(node: torch.fx.Node) -> Any:
    return node.meta.get("val", node.meta.get("example_value"))


def _bind(traced: Any, real: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs of a SymNode and its real value, for the sizes or the number that both describe."""
    if isinstance(traced, torch.SymInt) and type(real) is int:
        yield traced.node, real
    elif has_plain_layout(traced) and has_plain_layout(real):
        with torch._C.DisableTorchFunction():
            pairs = list(zip(traced.size(), real.size(), strict=False))
        for size, real_size in pairs:
            yield from _bind(size, real_size)


def _generated_code(
    session: Session, line: str, variables: dict[str, Any], fact: pb.Error, place: dict[str, Any]
) -> None:
    """Read the real sizes, and the failing node, from a compiled graph that raised on `line` while it ran."""
    known = {
        name: value for name, value in variables.items() if _SYMBOL_NAME.match(name) and type(value) is int
    }
    module = variables.get("self")
    if isinstance(module, torch.fx.GraphModule):
        for node in module.graph.nodes:
            for symbolic, real in _bind(_traced_value(node), variables.get(node.name)):
                if (env := getattr(symbolic, "shape_env", None)) in session.envs:
                    place["environment"], place["compile"] = session.envs[env].id, session.envs[env].compile
                    if isinstance(symbolic._expr, sympy.Symbol):
                        known[symbolic._expr.name] = real
        if "stack" not in place and (failing := context.node_on_line(module, line)):
            _failing_node(session, failing, place)
    for name, value in known.items():
        fact.symbol_values.add(name=name, value=session.encoder.value(value))


def _graph_frame(entry: types.TracebackType) -> tuple[str, dict[str, Any]] | None:
    """The failing line and the variables of a compiled graph, if this entry has them."""
    frame = entry.tb_frame
    if owner(frame.f_code.co_filename) == GENERATED:
        return linecache.getline(frame.f_code.co_filename, entry.tb_lineno), dict(frame.f_locals)
    # When its own line raises, a GraphModule drops the traceback. Its caller still has the line and the inputs.
    if entry.tb_next is None and "topmost_framesummary" in frame.f_code.co_varnames:
        held = frame.f_locals
        if isinstance(module := held.get("obj"), torch.fx.GraphModule) and "topmost_framesummary" in held:
            inputs = [node.name for node in module.graph.nodes if node.op == "placeholder"]
            variables = dict(zip(inputs, held["args"], strict=False))
            return held["topmost_framesummary"].line or "", {**variables, "self": module}
    return None


def _failing_node(session: Session, node: torch.fx.Node, place: dict[str, Any]) -> None:
    if node.meta.get("stack_trace"):
        place.update(context.describe_nodes(session, [node]))
    if operator := session.operator_ids.get(node):
        place["operator"] = operator
    if isinstance(node.target, torch._ops.OpOverload):
        place["torch_operator"] = str(node.target)


def _locate(session: Session, chain: list[BaseException], fact: pb.Error) -> dict[str, Any]:
    """Where in the user's program the first cause arose. torch's context is gone by now, so read the frames."""
    place: dict[str, Any] = {}
    for error in reversed(chain):
        entries = _entries(error)
        for entry in reversed(entries):
            frame = entry.tb_frame
            code = frame.f_code
            if (
                code.co_name == "__torch_dispatch__"
                and "func" in code.co_varnames
                and "operator" not in place
            ):
                place["torch_operator"] = str(frame.f_locals.get("func", ""))
            if (
                code.co_name in ("run_node", "get_fake_value", "_get_fake_value_impl")
                and "operator" not in place
            ):
                node = frame.f_locals.get("n", frame.f_locals.get("node"))
                if isinstance(node, torch.fx.Node):
                    _failing_node(session, node, place)
            elif not fact.symbol_values and (graph := _graph_frame(entry)):
                fact.in_graph = True
                _generated_code(session, *graph, fact, place)
            elif "stack" not in place and (nodes := context.nodes_in(frame)):
                place.update(context.describe_nodes(session, nodes))
        if "stack" not in place and (stack := vars(error).get("real_stack")):
            place["stack"] = session.stacks.push(map(summarised, stack))
    return place


def _call_inputs(session: Session, error: BaseException, fact: pb.Error) -> None:
    """The tensors that the compiled function was called with, which its rewritten frame still holds."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if is_rewritten(frame.f_code)]
    for frame in frames[-1:]:
        for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]:
            if has_plain_layout(value := frame.f_locals.get(name)):
                fact.symbol_values.add(name=f"L[{name!r}]", value=session.encoder.value(value))


def _fingerprint(error: BaseException) -> tuple[int, str, str]:
    # Built-in exceptions take no weak reference, and holding one would keep its frames alive.
    first = error.args[0] if error.args else ""
    return id(error), type(error).__name__, first[:30] if isinstance(first, str) else ""


def _lists_violations(error: BaseException) -> bool:
    raised_in = [entry.tb_frame.f_code.co_name for entry in _entries(error)[-1:]]
    return type(error).__name__ == "ConstraintViolationError" or raised_in == ["make_constraints"]


def record_error(session: Session, error: BaseException) -> int:
    """Write an Error event. If torch only passed on or rewrapped an earlier one, that is its cause."""
    chain = chain_of(error)
    keys = [_fingerprint(each) for each in chain]
    earlier = [session.errors.get(key, 0) for key in keys]
    # An error raised by the user's own handler is a new failure, whatever it was handling.
    raised_in = _entries(error)[-1:]
    if (
        not earlier[0]
        and raised_in
        and is_users(raised_in[0].tb_frame.f_code.co_filename)
        and not error.__cause__
    ):
        earlier = [0] * len(chain)
    fact = pb.Error(
        chain=[_exception(session, each, not seen) for each, seen in zip(chain, earlier, strict=True)]
    )
    thread = session.thread()
    cause = max(earlier)
    place = {} if cause else _locate(session, chain, fact)
    if fact.in_graph and not thread.scopes:
        _call_inputs(session, error, fact)
    if thread.scopes and thread.scopes[-1].entry != "compile" and not cause:
        place.setdefault("operator", session.running_operator(thread))
    if thread.violations and not cause and any(map(_lists_violations, chain)):
        fact.violations.extend(thread.violations)
        thread.violations = []
    event = session.emit_with_syntax(
        None, {"phase": context.phase_of(thread), **place}, cause=cause, error=fact
    )
    if len(session.errors) > _MAX_REMEMBERED:
        session.errors.clear()
    session.errors.update(dict.fromkeys(keys, event))
    return event
