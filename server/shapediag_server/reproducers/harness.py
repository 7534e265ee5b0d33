"""A whole script around a slice: its inputs, their declarations, and the calls that compile or export it."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.reproducers.scripts import Script, mark_cause, slots
from shapediag_server.reproducers.slices import Dataflow, Node, Slice

_IMPORTS = """\
import math
import torch
import torch.nn.functional as F
from torch.export import Dim
torch.manual_seed(0)"""
_MOST_SPELLED_CALLS = 3
_CAUSE = "  # cause"


@dataclass(frozen=True)
class Harness:
    flow: Dataflow
    site: experiment_pb2.ObservedSite
    calls: int
    # In place of the program's own, if it is not empty.
    backend: str = ""
    # Whether the last call is compared with eager mode; and whether each has a backward pass.
    compares: bool = False
    backward: bool = False
    # Whether a size from the middle of the call gets a named Dim, which must hold for its whole range.
    names_sizes: bool = False

    def script(self, part: Slice) -> Script:
        body = [
            line.replace("\n", _CAUSE + "\n", 1) + _CAUSE * ("\n" not in line) if is_cause else line
            for line, is_cause in part.body
        ]
        body.append(f"return {self._result(part)}")
        names = "".join(f"v{at}, " for at in part.inputs)
        if part.members or self.site.is_export:
            start = _block("def __init__(self):", ["super().__init__()", *part.members])
            methods = [start] * bool(part.members) + [_block(f"def forward(self, {names}):", body)]
            lines = [_block("class Model(torch.nn.Module):", methods), "model = Model()"]
        else:
            lines = [_block(f"def model({names}):", body)]
        lines += self._exporting(part) if self.site.is_export else self._compiling(part)
        # Every experiment sets it, so that Inductor draws eager mode's random numbers.
        settings = [
            each for each in self.flow.flat.settings if self.compares or "fallback_random" not in each
        ]
        text = "\n".join([_IMPORTS, *settings, *lines]).replace("torch.nn.functional.", "F.")
        tree, marked = ast.parse(text), [line.endswith(_CAUSE) for line in text.splitlines()]
        for slot in slots(tree):
            if isinstance(slot.node, ast.stmt):
                mark_cause(slot.node, marked[slot.node.lineno - 1])
        return Script.of(tree)

    def _result(self, part: Slice) -> str:
        """Dynamo makes no graph, and so no guard, for a function that computes no tensor."""
        nodes, found = self.flow.nodes, []
        for at in part.results:
            if not nodes[at].dtype and nodes[at].role != Node.GROUP:
                found.append(f"{part.any_tensor()} * {part.name(at)}")
            else:
                found.append(part.name(at) + " + 1" * (nodes[at].role == Node.INPUT))
        if self.backward and (trained := [at for at in part.results if nodes[at].requires_grad]):
            return " + ".join(f"{part.name(at)}.sum()" for at in trained)
        return ", ".join(found) or f"{part.any_tensor()} * 2"

    def _options(self) -> str:
        options = dict(self.flow.flat.options)
        if self.backend and not self.site.is_export:
            options = {name: each for name, each in options.items() if name not in ("mode", "options")}
            options["backend"] = repr(self.backend)
        return "".join(f", {name}={each}" for name, each in sorted(options.items()))

    def _compiling(self, part: Slice) -> Iterator[str]:
        yield f"compiled = torch.compile(model{self._options()})"
        has_marks = any(self._mark(size) for at in part.inputs for size in self.flow.nodes[at].sizes)
        if self.calls > (1 if has_marks else _MOST_SPELLED_CALLS) and (looped := self._looped(part)):
            yield looped
            return
        for call in range(self.calls):
            yield from self._call("compiled", part, self._arguments(part, call), call + 1 == self.calls)

    def _looped(self, part: Slice) -> str:
        """Empty if no size varies."""
        nodes, variables = [self.flow.nodes[at] for at in part.inputs], dict[tuple[object, ...], str]()

        def code(values: Sequence[object]) -> object:
            is_steady = len(set(values)) == 1
            return values[0] if is_steady else variables.setdefault(tuple(values), f"size{len(variables)}")

        arguments = [
            each.fillings[-1].format(*(code(size.values) for size in each.sizes))
            if each.sizes or each.dtype
            else str(code(each.fillings))
            for each in nodes
        ]
        rows = ", ".join(f"({', '.join(map(str, row))})" for row in zip(*variables, strict=True))
        head = f"for {', '.join(variables.values())} in [{rows}]:"
        return _block(head, list(self._call("compiled", part, arguments, True))) if variables else ""

    def _arguments(self, part: Slice, call: int) -> list[str]:
        nodes = (self.flow.nodes[at] for at in part.inputs)
        return [
            each.fillings[min(call, len(each.fillings) - 1)].format(
                *(size.values[call] for size in each.sizes)
            )
            for each in nodes
        ]

    def _call(self, function: str, part: Slice, arguments: list[str], is_last: bool) -> Iterator[str]:
        compares = self.compares and is_last
        for position, at in enumerate(part.inputs):
            node = self.flow.nodes[at]
            marks = [
                self._mark(size).format(f"v{at}", dimension) for dimension, size in enumerate(node.sizes)
            ]
            if compares or (node.dtype and any(marks)):
                yield from (f"v{at} = {arguments[position]}", *filter(None, marks if node.dtype else ()))
                arguments[position] = f"v{at}"
        call = f"({', '.join(arguments)})"
        if compares:
            yield f"torch.testing.assert_close({function}{call}, model{call}, rtol=1e-3, atol=1e-3)"
        else:
            is_trained = self.backward and any(self.flow.nodes[at].requires_grad for at in part.results)
            yield function + call + ".backward()" * is_trained

    def _mark(self, size: pb.FlatSize) -> str:
        """A size that is cut from the middle of the call is marked like the input that it follows."""
        own = [each for at in self.flow.inputs for each in self.flow.nodes[at].sizes]
        if any(each is size for each in own) or not size.expression:
            return size.mark
        like = [each.mark for each in own if each.expression == size.expression]
        derived = "torch._dynamo.maybe_mark_dynamic({0}, {1})" * any(each.mark for each in own)
        return max(like) if like else derived

    def _exporting(self, part: Slice) -> Iterator[str]:
        dims: dict[str, str] = {}
        shapes = "".join(f"{self._shape(self.flow.nodes[at], dims)}, " for at in part.inputs)
        yield from dims.values()
        yield f"example = ({''.join(f'{each}, ' for each in self._arguments(part, 0))})"
        is_onnx = "dynamo" in self.site.options
        declared = f", dynamic_shapes=({shapes})" * ("Dim" in shapes or bool(dims))
        yield f"program = torch.{'onnx' if is_onnx else 'export'}.export(model, example{declared}{self._options()})"
        for call in range(1, self.calls):
            function = "program" if is_onnx else "program.module()"
            yield from self._call(function, part, self._arguments(part, call), call + 1 == self.calls)

    def _shape(self, node: pb.FlatNode, dims: dict[str, str]) -> str:
        sizes = {at: self._dim(node, at, dims) for at, size in enumerate(node.sizes) if size.expression}
        if not sizes or not node.dtype:
            return sizes.get(0, "None")
        return "{" + ", ".join(f"{at}: {code}" for at, code in sizes.items()) + "}"

    def _dim(self, node: pb.FlatNode, dimension: int, dims: dict[str, str]) -> str:
        by_size = {(each.leaf, each.dimension): each for each in self.site.declared}
        by_expression = {
            size.expression: by_size.get((self.flow.nodes[at].leaf, position))
            for at in self.flow.inputs
            for position, size in enumerate(self.flow.nodes[at].sizes)
        }
        found = by_size.get((node.leaf, dimension)) or by_expression.get(node.sizes[dimension].expression)
        if found is None and self.names_sizes:
            found = experiment_pb2.DeclaredSize(how="Dim", name=node.sizes[dimension].expression, multiple=1)
        if found is None:
            return "Dim.AUTO" if all(each.how == "AUTO" for each in by_size.values()) else "Dim.DYNAMIC"
        ends = {"min": found.min or None, "max": found.max if found.HasField("max") else None}
        bounds = [f"{key}={(end - found.offset) // found.multiple}" for key, end in ends.items() if end]
        if found.how != "Dim":
            return f"Dim.{found.how}" + f"({', '.join(bounds)})" * bool(bounds)
        name = dims.setdefault(
            found.name, f"dim{len(dims)} = Dim({', '.join([repr(f'dim{len(dims)}'), *bounds])})"
        ).split()[0]
        return (
            f"{found.multiple} * " * (found.multiple != 1) + name + f" + {found.offset}" * bool(found.offset)
        )


def _block(head: str, lines: Sequence[str]) -> str:
    return "\n".join([head, textwrap.indent("\n".join(lines), "    ")])
