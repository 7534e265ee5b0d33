"""What outlives a traced frame: the values that it hands on over a graph break, and the state that it changes."""

from __future__ import annotations

import types
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection import expressions
from shapediag_server.probe.inspection.frames import Site, columns
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.probe.inspection.spans import span_of
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import Resume
from shapediag_server.torchtext import sources

_MAX_WRITES = 256


@observes("torch._dynamo.symbolic_convert:InstructionTranslatorBase.create_resume", required=False)
def _resume(session: Session, translator: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    instruction, code = translator.current_instruction, translator.f_code
    span = span_of(instruction, code)
    if call.error is None and span is not None and span.lineno and is_users(code.co_filename):
        has_result = "JUMP" not in instruction.opname and getattr(
            translator, "current_instruction_push", True
        )
        site = Site(code.co_filename, span.lineno, code.co_name, *columns(*span))
        session.resumes[call.result[0]] = Resume(site, bool(has_result))


def resumed(session: Session, code: types.CodeType) -> dict[str, Any]:
    """The fields of a Compile that link it to the graph break after which it goes on."""
    if (resume := session.resumes.get(code)) is None:
        return {}
    after = session.stacks.push([resume.site])
    session.syntax.note(after)
    slots = [f"L[{name!r}]" for name in code.co_varnames[: code.co_argcount] if sources.is_held_over(name)]
    if not resume.has_result or not slots:
        return {"resumed_after": after}
    names = zip(reversed(slots), expressions.on_stack(resume.site), strict=False)
    aliases = {slot: as_text(name) for slot, name in names if name}
    return {"resumed_after": after, "break_result": slots[-1], "aliases": aliases}


@observes(
    "torch._dynamo.side_effects:SideEffects.store_attr",
    "torch._dynamo.side_effects:SideEffects.mutation",
    required=False,
)
def _write(session: Session, effects: Any, holder: Any, attribute: str = "", *_: Any, **__: Any) -> None:
    # Any other attribute of a lazy variable would make Dynamo read it, and guard on it.
    held = vars(holder)
    if held.get("source") is None or "Existing" not in type(held.get("mutation_type")).__name__:
        return
    if not (thread := session.thread()).scopes:
        return
    source, written = held["source"].name, thread.scopes[-1].written
    if attribute and source != f"G[{attribute!r}]":
        source = f"{source}.{attribute}"
    if source not in written and len(written) < _MAX_WRITES:
        written.add(source)
        place = session.locator.quick(thread)
        session.queue(thread, None, {**place, "write": pb.Write(source=as_text(source))})
