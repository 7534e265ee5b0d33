"""How what was traced contradicts what was declared. torch's error has only the sentences."""

from __future__ import annotations

import itertools
import re
import traceback
from typing import Any

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.hooks.registry import Observation, env_method, observes
from shapediag_server.probe.inspection.frames import outward, wrapper_frame
from shapediag_server.probe.inspection.owners import WRAPPER_FILE
from shapediag_server.probe.observers.constraints import note_direct_writes
from shapediag_server.probe.output.log import as_text
from shapediag_server.probe.session import Session
from shapediag_server.probe.state import EnvState, ThreadState
from shapediag_server.torchtext import frames, sources

_KINDS = {
    "to be a constant": "pinned",
    "inferred to be equal to": "equality",
    "must always be": "equality",
    "satisfy the generated guard": "range",
    "conflicting with the inferred": "range",
    "0/1 specialized": "pinned",
    "inferred a static shape": "pinned",
}
_INPUT = re.compile(r" inputs(\[.*?)(?:\.shape\[\d+\])?\.$")


def _violation(sentence: str, source: str, kind: str = "", guard: int = 0) -> pb.Violation:
    # The user's stack may follow, and its lines could say anything.
    text = sentence.partition("\n\n")[0].strip().removeprefix("- ")
    kind = kind or next((named for words, named in _KINDS.items() if words in text), "other")
    return pb.Violation(kind=kind, source=as_text(source), guard=guard, text=as_text(text))


def _callers(count: int) -> list[Any]:
    torchs = (frame for frame in outward(wrapper_frame()) if frame.f_code.co_filename != WRAPPER_FILE)
    return list(itertools.islice(torchs, count))


@observes(env_method("_debug_name"), required=False)
def _named(session: Session, env: Any, source: Any, *_: Any, **__: Any) -> None:
    """torch's list keeps a Dim's name, which sizes can share. Finding it is the last step before each entry."""
    guard = None
    for frame in _callers(4):
        if frame.f_code.co_name == "issue_guard":
            guard = getattr(frame.f_locals.get("guard"), "expr", None)
        elif frame.f_code.co_name == frames.PRODUCES_GUARDS:
            place = len(frame.f_locals.get("constraint_violations", ()))
            session.thread().violating[place] = (source.name, guard)


def listed(thread: ThreadState, state: EnvState, error: BaseException | None) -> list[pb.Violation]:
    """The violations for which the production of guards has just raised, if it has."""
    held: Any = {}
    for frame, _ in traceback.walk_tb(error.__traceback__ if error is not None else None):
        if frame.f_code.co_name == frames.PRODUCES_GUARDS:
            held = frame.f_locals
    places = [
        place for place, (warn_only, *_) in enumerate(held.get("constraint_violations", ())) if not warn_only
    ]
    found = []
    for place, sentence in zip(places, held.get("error_msgs", ()), strict=False):
        source, guard = thread.violating.get(place, ("", None))
        found.append(
            _violation(sentence, source, "" if guard is None else "guard", state.guards.get(guard, 0))
        )
    return found


@observes("torch.fx.experimental.symbolic_shapes:DimConstraints.prettify_results", required=False)
def _solved(
    session: Session,
    constraints: Any,
    original_signature: Any = None,
    dynamic_shapes: Any = None,
    constraint_violation_error: Any = None,
    forced_specializations: Any = None,
    *_: Any,
    **__: Any,
) -> Observation:
    """Export solves the guards, and may find that together they leave a size only one value."""
    call = yield
    found = session.thread().violations
    for name in forced_specializations or () if call.error is None else ():
        source = name.split(" = ", 1)[-1]
        if not any(each.kind == "pinned" and each.source == source for each in found):
            sentence = next((line for line in call.result.splitlines() if f" for {name} " in line), "")
            found.append(_violation(sentence, source, "pinned"))


@observes("torch._export.non_strict_utils:_constrain_user_specified_dimhint_range", required=False)
def _hint_applied(
    session: Session,
    symint: Any,
    hint: Any,
    dim: Any,
    range_constraints: Any,
    shape_env: Any,
    keypath: Any,
    i: Any = None,
    *_: Any,
    **__: Any,
) -> Observation:
    """Export applies Dim.DYNAMIC(min, max) after tracing. Until 2.16 it writes the range directly."""
    call = yield
    symbol = getattr(getattr(symint, "node", None), "_expr", None)
    if getattr(symbol, "is_Symbol", False) and (dim.min, dim.max) != (None, None):
        limits = {"lower": session.encoder.expr(dim.min), "upper": session.encoder.expr(dim.max)}
        session.emit(session.env(shape_env), declared_range=pb.RangeChange(symbol=str(symbol), **limits))
    note_direct_writes(session, shape_env)
    if type(call.result) is not str:
        return
    thread = session.thread()
    inputs = _spellings(thread, call.result)
    sizes = inputs if i is None else [sources.size(name, i) for name in inputs]
    source = next((name for name in sizes if name in session.env(shape_env).sources), "")
    thread.violations.append(_violation(call.result, source))


def _spellings(thread: ThreadState, sentence: str) -> list[str]:
    """The sources that an input may have. The sentence names it as dynamic_shapes does, perhaps by position."""
    spellings = [f"L{path}" for path in _INPUT.findall(sentence)]
    held = _callers(1)[0].f_locals
    if thread.scopes and "input_index" in held and "num_lifted_inputs" in held:
        # Strict export traces a function of the flattened arguments.
        flat = f"L['flat_args'][{held['input_index'] - held['num_lifted_inputs']}]"
        name, bracket, path = thread.scopes[-1].aliases.get(flat, "").partition("[")
        spellings += [flat, f"L[{name!r}]{bracket}{path}"]
    return spellings
