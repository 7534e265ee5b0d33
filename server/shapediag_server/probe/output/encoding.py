"""sympy expressions, numbers and tensor layouts as rows of the trace.

Nothing here asks a ShapeEnv anything: comparing, hashing or printing a SymInt can add a guard.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental.sym_node import SymNode

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.output.gpu import describe_gpu
from shapediag_server.probe.output.log import Log, as_text
from shapediag_server.torchtext.sympy_names import RELATIONS

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_MAX_REMEMBERED = 50_000
_CONSTANTS = {
    "IntInfinity": "Infinity",
    "Infinity": "Infinity",
    "NegativeIntInfinity": "NegativeInfinity",
    "NegativeInfinity": "NegativeInfinity",
    "BooleanTrue": "True",
    "BooleanFalse": "False",
}


def _leaf(node: Any) -> tuple[str, str]:
    if isinstance(node, bool):
        return str(node), ""
    if constant := _CONSTANTS.get(type(node).__name__):
        return constant, ""
    if isinstance(node, (int, sympy.Integer)):
        return "Integer", str(int(node))
    if isinstance(node, (float, sympy.Float)):
        return "Float", repr(float(node))
    if isinstance(node, sympy.Symbol):
        return "Symbol", node.name
    if isinstance(node, sympy.Rational):
        return "Rational", f"{node.p}/{node.q}"
    return "Opaque", type(node).__name__


def has_plain_layout(value: Any) -> bool:
    """Whether its sizes can be read without running a subclass's code."""
    kind = type(value)
    return issubclass(kind, FakeTensor) or (
        issubclass(kind, torch.Tensor) and kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    )


class Encoder:
    def __init__(self, log: Log, environment_id: Callable[[Any], int]) -> None:
        self._log = log
        self._environment_id = environment_id
        self._gpu = ""
        self._ids: dict[Any, int] = {}
        # Apart from sympy's nodes and from each other, since 1 == 1.0 == True == Integer(1).
        self._leaves: dict[tuple[str, str], int] = {}
        self._outlines: dict[tuple[Any, ...], pb.Value] = {}

    def expr(self, root: Any) -> int:
        """The id of a sympy expression, a Python number, or a SymInt as it was first computed."""
        if root is None:
            return 0
        if type(root) is int:
            return self._leaves.get(leaf := ("Integer", str(root))) or self._leaf_id(leaf)
        if isinstance(root, SYMBOLIC):
            root = root.node
        if isinstance(root, SymNode):
            root = root._expr
        if not isinstance(root, sympy.Basic) or not root.args:
            return self._leaf_id(_leaf(root))
        ids = self._ids
        if known := ids.get(root):
            return known
        if len(ids) > _MAX_REMEMBERED:
            ids.clear()
        # Each node under way, with the ids of its first arguments.
        pending: list[tuple[Any, list[int]]] = [(root, [])]
        while True:
            node, args = pending[-1]
            for arg in node.args[len(args) :]:
                is_branch = isinstance(arg, sympy.Basic) and arg.args
                if not (known := ids.get(arg) if is_branch else self._leaf_id(_leaf(arg))):
                    pending.append((arg, []))
                    break
                args.append(known)
            else:
                name = type(node).__name__
                known = ids[node] = self._log.add("expressions", op=RELATIONS.get(name, name), args=args)
                pending.pop()
                if not pending:
                    return known
                pending[-1][1].append(known)

    def _leaf_id(self, leaf: tuple[str, str]) -> int:
        if leaf not in self._leaves:
            if len(self._leaves) > _MAX_REMEMBERED:
                self._leaves.clear()
            self._leaves[leaf] = self._log.add("expressions", op=leaf[0], atom=leaf[1])
        return self._leaves[leaf]

    def layout(
        self, sizes: Any, strides: Any, offset: Any, read: Callable[[Any], Any] | None = None
    ) -> pb.Value:
        def encode(number: Any) -> int:
            return self.expr(read(number) if read else number)

        return pb.Value(
            is_tensor=True,
            sizes=[encode(size) for size in sizes],
            strides=[encode(stride) for stride in strides],
            storage_offset=encode(offset),
        )

    def value(self, value: Any, read: Callable[[Any], Any] | None = None) -> pb.Value:
        """A tensor's layout or a number; of anything else, only its type. Never a tensor's data."""
        kind = type(value)
        if has_plain_layout(value):
            return self._tensor(value, read)
        if issubclass(kind, (*SYMBOLIC, SymNode)):
            node = value if kind is SymNode else value.node
            return pb.Value(
                scalar=self.expr(read(value) if read else value),
                environment=self._environment_id(getattr(node, "shape_env", None)),
            )
        if kind in (int, float, bool) or issubclass(kind, sympy.Basic):
            return pb.Value(scalar=self.expr(value))
        return pb.Value(type=as_text(kind.__name__))

    def outline(self, value: Any) -> pb.Value:
        """A traced tensor's sizes and dtype, which repeat throughout a graph. Do not change the result."""
        if type(value) is torch.SymInt and type(node := value.node) is SymNode:
            number = node._expr, self._environment_id(node.shape_env)
            return self._outlines.get(number) or self._remember(number, self.value(value))
        if type(value) is not FakeTensor:
            return self.value(value)
        with torch._C.DisableTorchFunction():
            if value.is_nested:
                return self.value(value)
            key = (
                value.dtype,
                *[size if type(size) is int else getattr(size.node, "_expr", None) for size in value.size()],
            )
        if (known := self._outlines.get(key)) is not None:
            return known
        self._device_type(value.fake_device)
        sizes, dtype = [self.expr(size) for size in key[1:]], str(key[0]).removeprefix("torch.")
        return self._remember(key, pb.Value(is_tensor=True, sizes=sizes, dtype=dtype))

    def _remember(self, key: tuple[Any, ...], outline: pb.Value) -> pb.Value:
        if len(self._outlines) > _MAX_REMEMBERED // 10:
            self._outlines.clear()
        self._outlines[key] = outline
        return outline

    def _device_type(self, device: Any) -> str:
        # Dynamo initialises CUDA wherever there is a GPU, so only a tensor shows that one is used.
        if device.type == "cuda" and not self._gpu and (header := describe_gpu(device)).device:
            self._gpu = header.device
            self._log.write(pb.Record(header=header))
        return str(device.type)

    def _tensor(self, tensor: Any, read: Callable[[Any], Any] | None) -> pb.Value:
        with torch._C.DisableTorchFunction():
            if tensor.is_nested:
                return pb.Value(type="NestedTensor")
            sizes, strided = tensor.size(), tensor.layout is torch.strided
            value = self.layout(
                sizes, tensor.stride() if strided else (), tensor.storage_offset() if strided else None, read
            )
            value.dtype = str(tensor.dtype).removeprefix("torch.")
            fake = isinstance(tensor, FakeTensor)
            value.device = self._device_type(tensor.fake_device if fake else tensor.device)
        for size in sizes:
            if isinstance(size, torch.SymInt):
                value.environment = self._environment_id(getattr(size.node, "shape_env", None))
                break
        return value
