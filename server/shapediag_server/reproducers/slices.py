"""The body of a function that makes some of a call's operations. What it leaves out is replaced by like tensors."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from shapediag_proto.v1 import reproducing_pb2 as pb

Node = pb.FlatNode
_VARIABLE = re.compile(r"(?<![\w.'])v(\d+)\b")
# What has no code, and the operators of libraries.
_NOT_TORCHS = re.compile(r"None$|torch\.ops\.(?!aten|prims|quantized|higher_order)")
_MOST_ANCESTORS = 2000


class Dataflow:
    def __init__(self, flat: pb.FlatCall) -> None:
        self.flat, self.nodes = flat, list(flat.nodes)
        self.operands = [
            sorted(set(map(int, _VARIABLE.findall(f"{each.before} {each.code}")))) for each in self.nodes
        ]
        self.inputs = [at for at, each in enumerate(self.nodes) if each.role == Node.INPUT]

    def step(self, at: int) -> int:
        """The node that has to be kept for this one to be computed."""
        return self.step(self.nodes[at].part_of) if self.nodes[at].HasField("part_of") else at

    @cached_property
    def steps(self) -> list[int]:
        """The nodes that may be kept or left out. Sizes, weights and modules are written where they are needed."""
        others = (Node.SIZE, Node.WEIGHT, Node.MODULE)
        own = ((at, each) for at, each in enumerate(self.nodes) if not _NOT_TORCHS.match(each.code))
        return [at for at, each in own if each.role not in others and self.step(at) == at]

    @cached_property
    def from_inputs(self) -> set[int]:
        found = set(self.inputs)
        for at, operands in enumerate(self.operands):
            found.update([at] if not found.isdisjoint(operands) else ())
        return found

    def ancestors(self, start: Collection[int], depth: int) -> list[int]:
        """The nearest first. Only operations on tensors count towards the depth."""
        depths = dict.fromkeys(start, 0)
        queue = list(start)
        for at in queue:
            for each in self.operands[at]:
                reached = depths[at] + (self.nodes[each].role == Node.TENSOR)
                if each not in depths and reached <= depth:
                    depths[each] = reached
                    queue.append(each)
        return queue

    def form(self, at: int) -> tuple[object, ...]:
        node = self.nodes[at]
        return node.dtype, *(each.expression or each.values[0] for each in node.sizes)


class Slice:
    def __init__(self, flow: Dataflow, kept: Collection[int], causes: Collection[int]) -> None:
        self._flow, self._kept, self._causes = flow, set(kept), causes
        # Statements, each with whether it is a cause; the nodes that it takes as arguments; and its module's members.
        self.body: list[tuple[str, bool]] = []
        self.inputs: list[int] = []
        self.members: list[str] = []
        self._names: dict[int, str] = {}
        self._unused: dict[int, None] = {}
        for at in sorted(kept):
            self._value(at)
            self._unused[at] = None

    @property
    def results(self) -> list[int]:
        """The values that nothing else reads."""
        nodes = self._flow.nodes
        roles = (Node.TENSOR, Node.INPUT, Node.GROUP, Node.NUMBER)
        return [at for at in self._unused if nodes[at].role in roles]

    def name(self, at: int) -> str:
        return self._names[at]

    def _value(self, at: int) -> str:
        if at not in self._names:
            self._names[at] = self._write(at)
        self._unused.pop(self._flow.step(at), None)
        return self._names[at]

    def _write(self, at: int) -> str:
        node = self._flow.nodes[at]
        if node.role == Node.INPUT:
            return self._input(at)
        if node.role in (Node.WEIGHT, Node.MODULE):
            return self._member(at)
        if node.role == Node.SIZE and self._flow.step(self._flow.operands[at][0]) not in self._kept:
            if found := self._size(node.sizes[0].expression):
                return found
        elif node.role == Node.TENSOR and self._flow.step(at) not in self._kept:
            return self._stand_in(at)
        before, code = (
            _VARIABLE.sub(lambda found: self._value(int(found[1])), each) for each in (node.before, node.code)
        )
        if node.role == Node.SIZE or node.HasField("part_of"):
            return code
        self.body += [(each, at in self._causes) for each in (before, self._statement(at, code)) if each]
        return f"v{at}"

    def _statement(self, at: int, code: str) -> str:
        node = self._flow.nodes[at]
        if node.role == Node.TEST:
            return f"if {'not ' * node.outcome}({code}):\n    return {self.any_tensor()} + 1"
        if node.role == Node.LOOP:
            tensor = self.any_tensor()
            return f"for _ in {code}:\n    {tensor} = {tensor} + 1"
        return code if node.role == Node.EFFECT else f"v{at} = {code}"

    def any_tensor(self) -> str:
        """The name of an argument."""
        flow = self._flow
        found = next((at for at in (*self.inputs, *flow.inputs) if flow.nodes[at].dtype), None)
        return "torch.ones(1)" if found is None else self._names.setdefault(found, self._input(found))

    def _input(self, at: int) -> str:
        self.inputs += [at] * (at not in self.inputs)
        return f"v{at}"

    def _member(self, at: int) -> str:
        node = self._flow.nodes[at]
        code = node.code
        if node.role != Node.MODULE:
            code = node.fillings[0].format(*(each.values[0] for each in node.sizes))
            code = code.replace(", requires_grad=True", "")
            code = f"torch.nn.Parameter({code})" if node.requires_grad else code
        self.members.append(f"self.v{at} = {code}")
        return f"self.v{at}"

    def _stand_in(self, at: int) -> str:
        """An earlier value of its form; a new tensor, if a kept operation gives its sizes; or another argument."""
        flow, node = self._flow, self._flow.nodes[at]
        if at not in flow.from_inputs:
            return self._member(at)
        for each in flow.ancestors([at], len(flow.nodes))[1:_MOST_ANCESTORS]:
            if self._is_at_hand(each) and flow.form(each) == flow.form(at):
                return self._value(each)
        of_inputs = {
            size.expression for each in (*flow.inputs, *self.inputs) for size in flow.nodes[each].sizes
        }
        expressions = {size.expression for size in node.sizes} - {""}
        if expressions - of_inputs and all(any(self._holders(each)) for each in expressions):
            sizes = [
                self._size(size.expression) if size.expression else size.values[0] for size in node.sizes
            ]
            code = node.fillings[0].format(*sizes).replace(", requires_grad=True", "")
            self.body.append((f"v{at} = {code}", False))
            return f"v{at}"
        return self._input(at)

    def _is_at_hand(self, at: int) -> bool:
        node = self._flow.nodes[at]
        is_computed = node.role == Node.TENSOR and self._flow.step(at) in self._kept
        return bool(node.dtype) and (is_computed or node.role == Node.INPUT or at in self.inputs)

    def _size(self, expression: str) -> str:
        """Empty if nothing at hand has it."""
        for at, dimension in self._holders(expression):
            return f"{self._value(at)}.shape[{dimension}]"
        return ""

    def _holders(self, expression: str) -> Iterator[tuple[int, int]]:
        written: Sequence[int] = [*self.inputs, *self._flow.inputs, *self._names]
        for at in filter(self._is_at_hand, written):
            sizes = self._flow.nodes[at].sizes
            yield from (
                (at, dimension) for dimension, each in enumerate(sizes) if each.expression == expression
            )
