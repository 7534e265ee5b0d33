"""One exception as a row, with the symbolic values that its frames hold."""

from __future__ import annotations

import types
from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.sym_node import SymNode

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.exceptions import entries_of
from shapediag_server.probe.inspection.frames import assignment, instruction_at
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.output.encoding import SYMBOLIC, has_plain_layout
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session

_MAX_TORCH_FRAMES_WITH_VALUES = 14
_MAX_VALUES = 24
_MAX_ITEMS = 8


def _message(error: BaseException) -> str:
    try:
        return as_text(str(error))
    except Exception:
        return "<the message could not be printed>"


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


def _frame_values(session: Session, entry: types.TracebackType, frame_id: int) -> pb.FrameValues:
    frame = entry.tb_frame
    users = is_users(frame.f_code.co_filename)
    row = pb.FrameValues(frame=frame_id)
    for variable, held in _variables(frame, users).items():
        if type(held).__name__ == "ShapeEnv" and held in session.envs:
            row.values.add(name=variable, value=pb.Value(type="ShapeEnv", environment=session.envs[held].id))
        for name, value in _shape_values(variable, held):
            if len(row.values) < _MAX_VALUES:
                stored = name.partition("[")[0].removeprefix("self.")
                assigned = (
                    session.stacks.push(assignment(frame.f_code, entry.tb_lasti, stored)) if users else 0
                )
                row.values.add(name=as_text(name, 200), value=session.encoder.value(value), assigned=assigned)
    return row


def exception_row(session: Session, error: BaseException, with_values: bool) -> pb.Raised:
    kind = type(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    row = pb.Raised(type=as_text(name), message=_message(error))
    entries, frame_ids = entries_of(error), []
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
