"""Where and how the user asked for a dimension to be dynamic."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe import compat
from shapediag_server.probe.hooks.registry import Observation, observes
from shapediag_server.probe.inspection.frames import wrapper_frame
from shapediag_server.probe.inspection.owners import GENERATED, TORCH, owner
from shapediag_server.probe.session import Session

_MAX_REMEMBERED = 1024
_MARKS = {
    "_dynamo_unbacked_indices": "mark_unbacked",
    "_dynamo_strict_unbacked_indices": "mark_unbacked",
    "_dynamo_dynamic_indices": "mark_dynamic",
    "_dynamo_weak_dynamic_indices": "maybe_mark_dynamic",
    "_dynamo_propagated_dynamic_indices": "inherited",
}


def remember(session: Session, key: Any, how: str, holder: Any) -> None:
    if len(session.declarations) >= _MAX_REMEMBERED:
        del session.declarations[next(iter(session.declarations))]
    session.declarations[key] = (how, session.stacks.users(wrapper_frame()), weakref.ref(holder))


def _marker(how: str) -> Callable[..., Observation]:
    def marked(session: Session, t: Any = None, index: Any = None, *_: Any, **__: Any) -> Observation:
        call = yield
        caller = wrapper_frame().f_back
        # Compiled autograd, for one, marks every size of its own accord.
        by_torch = caller is not None and owner(caller.f_code.co_filename) in (TORCH, GENERATED)
        if call.error is None:
            for dimension in index if isinstance(index, (list, tuple)) else [index]:
                remember(session, (id(t), dimension), "inherited" if by_torch else how, t)

    return marked


for _name in ("mark_dynamic", "maybe_mark_dynamic", "mark_unbacked"):
    observes(f"torch._dynamo.decorators:{_name}", f"torch._dynamo:{_name}", required=False)(_marker(_name))


@observes("torch.export.dynamic_shapes:Dim.__init__", "torch.export.dynamic_shapes:_DerivedDim.__init__")
def _dim(session: Session, dim: Any, *_: Any, **__: Any) -> Observation:
    call = yield
    if call.error is None:
        remember(session, dim.__name__, "Dim", dim)


@observes("torch._dynamo.variables.builder:_automatic_dynamic")
def _input_marks(session: Session, e: Any, tx: Any, source: Any, *_: Any, **__: Any) -> None:
    attributes, scopes = vars(e), session.thread().scopes
    marks: dict[int, tuple[str, int]] = {}
    for attribute, how in _MARKS.items():
        for dimension in attributes.get(attribute, ()):
            noted = session.declarations.get((id(e), dimension))
            if noted and noted[2]() is e:
                marks.setdefault(dimension, ("inherited" if noted[0] == "inherited" else how, noted[1]))
            else:
                unseen = how == "maybe_mark_dynamic" and compat.outputs_carry_user_marks()
                marks.setdefault(dimension, ("inherited" if unseen else how, 0))
    if marks and scopes:
        scopes[-1].marks[source.name] = marks


def declaration(session: Session, env: Any, source: Any, policy: str, constraint: Any) -> pb.Declaration:
    """Why `source` is symbolic, from the arguments of create_symbol and the marks on its tensor."""
    scopes = session.thread().scopes
    scope = scopes[-1] if scopes else None
    declared = pb.Declaration(how="default")
    if (limits := getattr(constraint, "vr", None)) is not None:
        declared.lower, declared.upper = (
            session.encoder.expr(limits.lower),
            session.encoder.expr(limits.upper),
        )
    is_size = getattr(getattr(source, "prop", None), "name", "") == "SIZE"
    mark = scope.marks.get(source.base.name, {}).get(source.idx) if scope and is_size else None
    if scope and scope.entry == "export" and policy != "DUCK":
        name = env.source_name_to_debug_name.get(source.name) or (source.name if limits is not None else "")
        declared.how = "Dim" if name else "Dim.AUTO" if constraint is None else "Dim.DYNAMIC"
        declared.name = name
        declared.stack = session.declarations.get(name, ("", 0, None))[1]
    elif mark:
        declared.how, declared.stack = mark
    elif scope and (getattr(constraint, "warn_only", False) or source.name in scope.changed):
        # Under dynamic=True it would be symbolic without having changed.
        declared.how = "automatic" if torch._dynamo.config.assume_static_by_default else "default"
    return declared
