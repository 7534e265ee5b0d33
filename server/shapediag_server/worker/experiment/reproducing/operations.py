"""Lists what an eager call does with tensors, and with the numbers that come from them."""

from __future__ import annotations

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.worker.experiment.reproducing import spelling
from shapediag_server.worker.experiment.reproducing.call_hooks import CallHooks
from shapediag_server.worker.experiment.reproducing.fillings import filling, is_dense
from shapediag_server.worker.experiment.reproducing.numbers import Traced, traced
from shapediag_server.worker.experiment.reproducing.symbolic_sizes import SymbolicSizes

Node = pb.FlatNode
_MOST_NODES, _LONGEST_CODE, _MOST_PARTS = 50_000, 400, 64
_BUILTINS = {len, int, float, bool, str, abs, round, max, min, range}
_MATH = {"ceil", "floor", "trunc", "sqrt", "log", "log2", "log10", "exp", "pow", "gcd", "isqrt"}
# Methods that give a number which depends on sizes or on data. Any other number, such as a rank, is a constant.
_DYNAMIC = {"item", "tolist", "numel", "nelement", "stride", "storage_offset", "is_contiguous", "equal"}
_DYNAMIC |= {"allclose", "is_nonzero", "__len__", "__int__", "__float__", "__index__", "__contains__"}


class TooLong(BaseException):
    """The program's own handlers must not catch it."""


class Operations(TorchFunctionMode):
    def __init__(self, calls: int, is_export: bool, by_dynamo: bool) -> None:
        super().__init__()
        self.flat, self.sizes, self._calls = pb.FlatCall(), SymbolicSizes(), calls
        # By id: the object, which is held so that no other gets that id; its node; and its fake counterpart.
        self._known: dict[int, tuple[Any, int, Any]] = {}
        self._lines: dict[tuple[str, int], int] = {}
        self._is_listening = False
        self._hooks = CallHooks(self._replacement)
        self._module_code = functools.cache(spelling.module_code)
        self._answers = {
            torch.compiler.is_compiling: True,
            torch._dynamo.is_compiling: True,
            torch.compiler.is_dynamo_compiling: by_dynamo,
            torch.compiler.is_exporting: is_export,
        }

    def run(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        module_class: Any = torch.nn.Module
        real = module_class.__call__

        def call_module(module: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_listening and self._is_whole(module):
                return self._apply(module, args, kwargs)
            self._hooks.add(module.forward)
            return real(module, *args, **kwargs)

        module_class.__call__, self._is_listening = call_module, True
        try:
            with self._hooks, self:
                self._hooks.add(function)
                function(*args, **kwargs)
        finally:
            module_class.__call__, self._is_listening = real, False

    def add_tensor(self, node: pb.FlatNode, tensor: Any, fake: Any) -> None:
        self._known[id(tensor)] = tensor, self._add(node), fake
        node = self.flat.nodes[-1]
        node.dtype, node.requires_grad = str(tensor.dtype), tensor.requires_grad
        if not node.fillings:
            node.fillings.append(filling(tensor, node.role != Node.WEIGHT) if is_dense(tensor) else "None")
        if not node.sizes and is_dense(tensor):
            node.sizes.extend(map(self._size, fake.shape, tensor.shape))

    def add_number(self, node: pb.FlatNode, value: float, symbolic: Any) -> Traced:
        return traced(self, self._add(node), value, value if symbolic is None else symbolic)

    def knows(self, value: Any) -> bool:
        return id(value) in self._known

    def compute(self, template: str, function: Callable[..., Any], *operands: Any) -> Any:
        if not self._is_listening:
            return function(*map(_real, operands))
        return self._apply(function, operands, {}, template)

    def test(self, number: Traced) -> bool:
        if self._is_listening:
            self._add(Node(role=Node.TEST, code=f"v{number.node}", outcome=bool(number.value)))
        return bool(number.value)

    def __torch_function__(self, function: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not self._is_listening:
            return function(*args, **kwargs or {})
        name = spelling.attribute_name(function)
        if name in ("shape", "size") and is_dense(args[0]):
            with self._not_listening():
                at = [_real(each) for each in (*args[1:], *(kwargs or {}).values()) if each is not None]
                sizes = [self._read_size(args[0], each) for each in at or range(args[0].ndim)]
                return sizes[0] if at else torch.Size(sizes)
        return self._apply(function, args, kwargs or {})

    def _replacement(self, callee: Any) -> Any:
        if not isinstance(callee, (types.FunctionType, types.BuiltinFunctionType, type)):
            return callee
        if not self._is_listening:
            return callee
        if callee in self._answers:
            return lambda: self._answers[callee]
        if callee is torch.cond:
            return lambda pred, true_fn, false_fn, operands=(): (true_fn if pred else false_fn)(*operands)
        module = getattr(callee, "__module__", None) or ""
        is_torchs = isinstance(callee, types.FunctionType) and not is_users(callee.__code__.co_filename)
        is_torchs &= module.partition(".")[0] == "torch" and not hasattr(callee, "__wrapped__")
        if is_torchs or callee in _BUILTINS or (module == "math" and callee.__name__ in _MATH):
            return functools.partial(self._call, callee)
        return callee

    def _call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """As one operation, if it is given something that is followed and nothing that could call back."""
        if function.__name__.startswith("_check"):
            args, kwargs = args[: 2 if function.__name__ == "_check_with" else 1], {}
        given = [*args, *kwargs.values()]
        if function in (max, min) and len(args) == 1 and isinstance(args[0], (list, tuple)):
            given += args[0]
        is_followed = any(isinstance(each, (Traced, torch.Tensor)) or self.knows(each) for each in given)
        is_followed &= function is not len or isinstance(args[0], torch.Tensor)
        if is_followed and not any(callable(each) and not isinstance(each, type) for each in given):
            return self._apply(function, args, kwargs)
        return function(*args, **kwargs)

    def _is_whole(self, module: Any) -> bool:
        with self._not_listening():
            return type(module).__module__.startswith("torch.") and bool(self._module_code(module))

    def _apply(self, function: Any, args: Any, kwargs: Mapping[str, Any], template: str = "") -> Any:
        with self._not_listening():
            node = self._spelled(function, args, kwargs, template)
            fake_args, fake_kwargs = _mapped(self._fake, (args, dict(kwargs)))
            real_args, real_kwargs = _mapped(_real, (args, dict(kwargs)))
            try:
                result = function(*real_args, **real_kwargs)
            except Exception:
                node.role = Node.EFFECT
                self._add(node)
                raise
            name = spelling.attribute_name(function)
            if name == "__bool__" or function is range:
                node.role, node.outcome = Node.LOOP if function is range else Node.TEST, result is True
                node.code = self._code(args[0]) if name else node.code
                self._add(node)
            elif node.before:
                self.add_tensor(node, args[0], fake_args[0])
            elif name and name not in _DYNAMIC and not _holds_tensor(result):
                return result
            elif name in ("numel", "nelement", "__len__") or function is len:
                if isinstance(fake := self.sizes.run(function, fake_args, fake_kwargs), torch.SymInt):
                    node.role = Node.NUMBER
                    return self.add_number(node, result, fake)
            else:
                fake = self.sizes.run(function, fake_args, fake_kwargs)
                return self._result(node, result, fake, (fake_args, fake_kwargs))
            return result

    def _spelled(self, function: Any, args: Any, kwargs: Mapping[str, Any], template: str) -> pb.FlatNode:
        """What cannot be written as code is "None", so that only a script which does without it will run."""
        try:
            if template:
                return Node(code=template.format(*map(self._code, args)))
            if isinstance(function, torch.nn.Module):
                return Node(
                    code=f"{self._code(function)}({spelling.arguments_code(args, kwargs, self._code)})"
                )
            before, code = spelling.call_code(function, args, kwargs, self._code)
        except spelling.Unspellable:
            return Node(code="None")
        return Node(before=before, code=code if len(code) < _LONGEST_CODE else "None")

    def _result(self, node: pb.FlatNode, result: Any, fake: Any, operands: Any) -> Any:
        if isinstance(result, torch.Tensor):
            fake = self.sizes.counterpart(result, fake, operands) if is_dense(result) else result
            self.add_tensor(node, result, fake)
        elif isinstance(result, (int, float)):
            node.role = Node.NUMBER
            return self.add_number(node, result, fake)
        elif isinstance(result, (list, tuple)) and (len(result) <= _MOST_PARTS or _holds_tensor(result)):
            node.role = Node.GROUP
            at = self._add(node)
            fakes = (
                fake if isinstance(fake, (list, tuple)) and len(fake) == len(result) else [None] * len(result)
            )
            parts = [
                self._result(Node(code=f"v{at}[{position}]", part_of=at), each, fakes[position], operands)
                for position, each in enumerate(result)
            ]
            if not _holds_tensor(result):
                return parts if isinstance(result, list) else tuple(parts)
            if isinstance(result, tuple):
                self._known[id(result)] = result, at, fake
        elif not node.HasField("part_of"):
            node.role = Node.EFFECT
            self._add(node)
        return result

    def _read_size(self, tensor: Any, dimension: int) -> Any:
        value = tensor.size(dimension)
        if not self.knows(tensor):
            return value
        _, at, fake = self._known[id(tensor)]
        if not (size := self.flat.nodes[at].sizes[dimension]).expression:
            return value
        node = Node(role=Node.SIZE, code=f"v{at}.shape[{dimension % tensor.ndim}]", sizes=[size])
        return self.add_number(node, value, fake.shape[dimension])

    def _size(self, symbolic: Any, now: int) -> pb.FlatSize:
        expression, values = self.sizes.describe(symbolic, now, self._calls)
        return pb.FlatSize(expression=expression, values=values)

    def _code(self, value: Any) -> str:
        return spelling.value_code(value, self._name)

    def _name(self, value: Any) -> str:
        if isinstance(value, Traced):
            return f"v{value.node}"
        if not self.knows(value) and isinstance(value, torch.Tensor):
            node = Node(role=Node.WEIGHT, is_parameter=isinstance(value, torch.nn.Parameter))
            self.add_tensor(node, value, value)
        elif not self.knows(value) and isinstance(value, torch.nn.Module):
            self._known[id(value)] = (
                value,
                self._add(Node(role=Node.MODULE, code=self._module_code(value))),
                value,
            )
        elif isinstance(value, type) and value.__module__ == "builtins":
            return value.__name__
        return f"v{self._known[id(value)][1]}" if self.knows(value) else ""

    def _fake(self, value: Any) -> Any:
        if isinstance(value, Traced):
            return value.symbolic
        return self._known[id(value)][2] if self.knows(value) else value

    def _add(self, node: pb.FlatNode) -> int:
        if len(self.flat.nodes) >= _MOST_NODES:
            raise TooLong
        frame: types.FrameType | None = sys._getframe()
        while frame:
            if is_users(frame.f_code.co_filename):
                line = frame.f_code.co_filename, frame.f_lineno
                if line not in self._lines:
                    self._lines[line] = len(self.flat.lines)
                    self.flat.lines.add(file=line[0], line=line[1])
                node.lines.append(self._lines[line])
            frame = None if frame.f_code is Operations.run.__code__ else frame.f_back
        self.flat.nodes.append(node)
        return len(self.flat.nodes) - 1

    @contextlib.contextmanager
    def _not_listening(self) -> Iterator[None]:
        was_listening, self._is_listening = self._is_listening, False
        try:
            yield
        finally:
            self._is_listening = was_listening


def _real(value: Any) -> Any:
    return value.value if isinstance(value, Traced) else value


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if (changed := change(value)) is not value:
        return changed
    if isinstance(value, slice):
        return slice(*map(change, (value.start, value.stop, value.step)))
    if type(value) is dict:
        return {key: _mapped(change, each) for key, each in value.items()}
    if type(value) in (list, tuple, torch.Size):
        return type(value)([_mapped(change, each) for each in value])
    return value


def _holds_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) or (
        isinstance(value, (list, tuple)) and any(map(_holds_tensor, value))
    )
