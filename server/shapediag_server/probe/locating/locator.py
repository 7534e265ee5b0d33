"""Where an event happens: the phase, the user's stack, and the torch code that asked."""

from __future__ import annotations

import types
from typing import Any

import torch
import torch.fx.traceback

from shapediag_server.probe.inspection.frames import (
    instruction_at,
    is_dynamo_step,
    outward,
    wrapper_frame,
)
from shapediag_server.probe.inspection.owners import GENERATED, LIBRARY, TORCH, USER, owner
from shapediag_server.probe.inspection.spans import site_of
from shapediag_server.probe.locating import callees
from shapediag_server.probe.locating.dynamo import about_running_node, dynamo_stack
from shapediag_server.probe.locating.nodes import MAX_FUSED, inductor_nodes, nodes_in
from shapediag_server.probe.locating.operator_ids import OperatorIds
from shapediag_server.probe.locating.phases import phase_of
from shapediag_server.probe.locating.subjects import SUBJECT_HOLDERS, note_subject
from shapediag_server.probe.output.encoding import Encoder
from shapediag_server.probe.output.stacks import Stacks
from shapediag_server.probe.state import ThreadState
from shapediag_server.torchtext import paths

_MAX_TORCH_FRAMES = 10
_PLUMBING = frozenset(
    {
        "_evaluate_expr", "_inner_evaluate_expr", "evaluate_expr", "evaluate_sym_node", "evaluate",
        "wrapper", "inner", "_fn", "wrapped", "<lambda>", "<genexpr>", "<listcomp>", "dispatch",
        "_cached_dispatch_impl", "_dispatch_impl", "__torch_dispatch__", "__torch_function__",
        "wrap_fake_exception", "_maybe_guard_rel", "_refine_ranges",
    }
)  # fmt: skip


# The phase, the user's stack and the operator.
Place = tuple[str, int, int]
# What Python's stack says, from an event outward to the start of its compile.
_Walk = tuple[tuple[tuple[str, int, str], ...], list[types.FrameType], list[torch.fx.Node]]


class Locator:
    """Gives the fields of an Event that say where it happened."""

    def __init__(self, stacks: Stacks, encoder: Encoder, operator_ids: OperatorIds) -> None:
        self._stacks = stacks
        self._encoder = encoder
        self._operator_ids = operator_ids

    def describe_nodes(self, nodes: list[torch.fx.Node]) -> dict[str, Any]:
        stacks = list(dict.fromkeys(self._stacks.formatted(node.meta["stack_trace"]) for node in nodes))
        return {
            "stack": stacks[0],
            "fused_stacks": stacks[1:MAX_FUSED],
            "operator": self._operator_ids.of(nodes[0]),
        }

    def _retraced_stack(self) -> int:
        text = torch.fx.traceback.current_meta.get("stack_trace")
        return self._stacks.formatted(text) if text else 0

    def _in_dynamo(self, thread: ThreadState) -> tuple[Place, str, int]:
        """With the instruction, and how many of torch's markers make the phase Dynamo's."""
        notes: dict[str, tuple[Place, str, int]] = about_running_node(thread)
        if "place" not in notes:
            node = torch._dynamo.utils.get_current_node()
            operator = self._operator_ids.of(node) if node is not None else 0
            stack, instruction = dynamo_stack(self._stacks, thread)
            notes["place"] = ("dynamo", stack, operator), instruction, len(thread.markers)
        return notes["place"]

    def quick(self, thread: ThreadState) -> dict[str, Any]:
        phase, stack, operator = self.place(thread)
        return {"phase": phase, "stack": stack, "operator": operator}

    def place(self, thread: ThreadState) -> Place:
        """The phase and the user's stack, without walking Python's stack where torch knows the line."""
        scope = thread.scopes[-1] if thread.scopes else None
        if scope and (known := scope.about_running.get("place")):
            place: Place = known[0]
            if known[2] == len(thread.markers) and torch._dynamo.utils.get_current_node() is scope.running:
                return place
        phase, stack = phase_of(thread), 0
        if phase == "dynamo":
            return self._in_dynamo(thread)[0]
        if phase == "aot_autograd":
            stack = self._retraced_stack()
        elif phase.startswith("inductor") or phase == "backward":
            nodes = inductor_nodes()
            stack = self._stacks.formatted(nodes[0].meta["stack_trace"]) if nodes else 0
        elif phase != "guards":
            stack = self.detailed(thread, wrapper_frame()).get("stack", 0)
        return phase, stack, 0

    def detailed(
        self, thread: ThreadState, frame: types.FrameType, *, with_callee: bool = False
    ) -> dict[str, Any]:
        """Every field that can be told. `frame` may belong to another thread."""
        phase = phase_of(thread)
        place: dict[str, Any] = {"phase": phase}
        asked, live, nodes = self._walk(frame, thread.scopes[-1].frame if thread.scopes else None, place)
        place["torch_stack"] = self._stacks.of_torch(asked)

        if phase == "dynamo":
            (_, place["stack"], place["operator"]), place["instruction"], _ = self._in_dynamo(thread)
        elif nodes:
            place.update(self.describe_nodes(nodes))
            if nodes[0].op == "call_function" and isinstance(nodes[0].target, torch._ops.OpOverload):
                place.setdefault("torch_operator", str(nodes[0].target))
        elif phase == "aot_autograd" and (stack := self._retraced_stack()):
            place["stack"], live = stack, _inside_autograd(live)
        elif thread.scopes and thread.scopes[-1].entry != "compile":
            place["operator"] = thread.running_operator()
        if phase == "aot_autograd" and (formula := torch._C._current_autograd_node()) is not None:
            place["torch_operator"] = formula.name()

        if live:
            place["stack"] = self._stacks.push(map(site_of, reversed(live)), place.get("stack", 0))
            place["stack_is_live"] = True
            place["instruction"] = instruction_at(live[0].f_code, live[0].f_lasti)
        if with_callee:
            place["callee"] = self._callee(thread, frame, live, place)
        return place

    def _walk(self, frame: types.FrameType, boundary: types.FrameType | None, place: dict[str, Any]) -> _Walk:
        """Gives the torch frames that asked and the running frames outside torch, innermost first, and the nodes."""
        asked: list[tuple[str, int, str]] = []
        live: list[types.FrameType] = []
        nodes: list[torch.fx.Node] = []
        phase, operator = place["phase"], None
        for each in outward(frame):
            code = each.f_code
            path, name = code.co_filename, code.co_name
            # Dynamo reads the user's frames and does not run them, so none lies beyond its interpreter.
            if each is boundary or (name == "step" and is_dynamo_step(code)):
                break
            kind = owner(path)
            if kind == TORCH:
                if name == "__torch_dispatch__" and "func" in code.co_varnames:
                    operator = each
                if not live and name not in _PLUMBING:
                    if name in SUBJECT_HOLDERS:
                        note_subject(self._encoder, each, place)
                    if len(asked) < _MAX_TORCH_FRAMES:
                        asked.append((path, each.f_lineno or 0, name))
                if phase not in ("dynamo", "guards"):
                    nodes = nodes_in(each, innermost=len(asked) <= 3 and paths.in_inductor(path))
            elif kind in (USER, LIBRARY):
                live.append(each)
            elif kind == GENERATED and phase in ("export", "make_fx"):
                # A branch of torch.cond is traced by running the graph that Dynamo made of it.
                nodes = nodes_in(each)
            # Frames further out than the pass that holds a node, such as a backend that calls
            # Inductor, only started the work.
            if nodes:
                break
        if operator is not None:
            place["torch_operator"] = str(operator.f_locals.get("func", ""))
        return tuple(asked), live, nodes

    def _callee(
        self, thread: ThreadState, frame: types.FrameType, live: list[types.FrameType], place: dict[str, Any]
    ) -> str:
        if live:
            return callees.running(live)
        if place["phase"] == "dynamo":
            notes: dict[str, str] = about_running_node(thread)
            if "callee" not in notes:
                notes["callee"] = callees.read_by_dynamo(frame)
            return notes["callee"]
        return callees.traced_earlier(site for _, site in self._stacks.sites(place.get("stack", 0)))


def _inside_autograd(live: list[types.FrameType]) -> list[types.FrameType]:
    """The frames that AOTAutograd called, such as a custom backward, and not those that called it."""
    return [
        frame
        for frame in live
        if any(paths.in_aot_autograd(each.f_code.co_filename) for each in outward(frame))
    ]
