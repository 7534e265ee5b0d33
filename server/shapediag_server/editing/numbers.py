"""Python that needs a plain number, written so that a size stays symbolic."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from fractions import Fraction

import libcst as cst

from shapediag_server.editing.drafts import Draft, Edit, expression, fitted
from shapediag_server.editing.source import argument, method, names_in, positional, receiver, walk
from shapediag_server.editing.spots import Spot

_ON_TENSORS = {"log", "log2", "log10", "log1p", "exp", "sin", "cos", "tan", "tanh"}
PACKING = (
    "torch.tensor",
    "torch.as_tensor",
    "torch.LongTensor",
    "torch.IntTensor",
    "numpy.array",
    "numpy.asarray",
)


def symbolic(spot: Spot) -> Iterator[Edit]:
    """At the spot, then in its whole statement; each first in whole numbers, and then by torch's functions."""
    for calls in (spot.own(cst.Call)[:1], spot.own(cst.Call), spot.nearby(cst.Call)):
        for in_integers in (True, False):
            rewriting = _Rewriting(spot.draft(), set(calls), in_integers)
            outermost = [
                each
                for each in calls
                if not any(each in set(walk(other, cst.Call)) for other in calls if other is not each)
            ]
            for call in outermost:
                new = call.visit(rewriting)
                assert isinstance(new, cst.BaseExpression)
                rewriting.draft.swap(call, new)
            if rewriting.replaced:
                yield rewriting.draft.edit(
                    f"keep the size symbolic, without {' or '.join(rewriting.replaced)}"
                )


class _Rewriting(cst.CSTTransformer):
    def __init__(self, draft: Draft, calls: set[cst.Call], in_integers: bool) -> None:
        super().__init__()
        self.draft, self._source, self._calls, self._in_integers = draft, draft.source, calls, in_integers
        self.replaced: dict[str, None] = {}

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        name = self._source.qualified(original_node)
        if original_node not in self._calls or not (text := self._instead(name, updated_node)):
            return updated_node
        self.replaced[f"{name or method(updated_node)}()"] = None
        return fitted(expression(text), original_node, self._source.parent(original_node))

    def _instead(self, name: str, call: cst.Call) -> str:
        code, atom, args = self._source.code, self._source.atom, positional(call)
        package, _, function = name.rpartition(".")
        numeric = function if package in ("math", "numpy") else ""
        if method(call) in ("item", "tolist") and isinstance(packed := receiver(call), cst.Call):
            return (
                code(positional(packed)[0])
                if self._source.qualified(packed) in PACKING and positional(packed)
                else ""
            )
        if not args:
            return ""
        first = args[0]
        if name == "torch.div" and len(args) == 2 and (mode := argument(call, "rounding_mode")):
            return f"{atom(first)} // {atom(args[1])}" if code(mode) != "None" else ""
        if len(args) != len(call.args):
            return ""
        if name in ("min", "max") or numeric in ("minimum", "maximum"):
            pair = self.draft.name(f"torch.sym_{function[:3]}") if len(args) > 1 else ""
            return pair and functools.reduce(lambda left, right: f"{pair}({left}, {right})", map(code, args))
        if numeric in ("pow", "power") and len(args) == 2:
            return f"{atom(first)} ** {atom(args[1])}"
        if name == "round" and len(args) == 2 and re.fullmatch(r"-\d", digits := code(args[1])):
            # A half goes to the even side.
            step = 10 ** -int(digits)
            return f"({atom(first)} + {step // 2 - 1} + {atom(first)} // {step} % 2) // {step} * {step}"
        if len(args) > 1:
            return ""
        if name == "len":
            sized = isinstance(first, (cst.Name, cst.Attribute, cst.Subscript, cst.Call))
            return (
                f"{atom(first)}.shape[0]" if sized and not code(first).endswith((".shape", ".size()")) else ""
            )
        if name in ("int", "round") or numeric in ("floor", "ceil", "trunc"):
            return self._whole(function, package, first)
        if name == "float" and not isinstance(first, cst.BaseString):
            return (
                f"{self.draft.name('torch.sym_float')}({code(first)})" if self._in_integers else code(first)
            )
        if numeric == "sqrt":
            return f"{atom(first)} ** 0.5"
        if name == "numpy.prod":
            return f"{self.draft.name('math.prod')}({code(first)})"
        if numeric in _ON_TENSORS:
            dtype = f", dtype={self.draft.name('torch.float64')}" * self._in_integers
            return f"{self.draft.name('torch.scalar_tensor')}({code(first)}{dtype}).{numeric}()"
        return ""

    def _whole(self, rounding: str, package: str, value: cst.BaseExpression) -> str:
        if self._in_integers and rounding != "round" and (ratio := self._ratio(value)):
            top, bottom = ratio
            return f"({top} + {bottom} - 1) // {bottom}" if rounding == "ceil" else f"{top} // {bottom}"
        if self._in_integers and rounding == "int" and _looks_whole(value):
            return self._source.code(value)
        if rounding == "int":
            return f"{self.draft.name('torch.sym_int')}({self._source.code(value)})"
        return (
            f"{self.draft.name(f'math.{rounding}')}({self._source.code(value)})" if package == "numpy" else ""
        )

    def _ratio(self, value: cst.BaseExpression) -> tuple[str, str] | None:
        """A quotient's two sides. A factor counts only where floats are exact, as 0.75 is and 0.1 is not."""
        if not isinstance(value, cst.BinaryOperation):
            return None
        atom = self._source.atom
        if isinstance(value.operator, cst.Divide):
            whole = isinstance(value.right, cst.Float) and value.right.evaluated_value.is_integer()
            return atom(value.left), str(int(float(atom(value.right)))) if whole else atom(value.right)
        for size, factor in ((value.left, value.right), (value.right, value.left)):
            if isinstance(value.operator, cst.Multiply) and isinstance(factor, cst.Float):
                share = Fraction(factor.evaluated_value)
                top = atom(size) + f" * {share.numerator}" * (share.numerator != 1)
                return (top, str(share.denominator)) if share.denominator <= 1024 else None
        return None


def _looks_whole(value: cst.BaseExpression) -> bool:
    """A variable might hold a float, for which dropping int() would be wrong."""
    if isinstance(value, cst.BinaryOperation):
        return isinstance(value.operator, cst.FloorDivide) and not any(walk(value, cst.Float))
    is_size = (
        isinstance(value, cst.Subscript)
        and getattr(getattr(value.value, "attr", None), "value", "") == "shape"
    )
    return is_size or method(value) in ("size", "numel", "ceil", "floor")


def unformatted(spot: Spot) -> Iterator[Edit]:
    """A message that names the size, and does not show its value."""
    strings = [
        each for each in spot.source.head(spot.statement, cst.BaseExpression) if _is_formatted(spot, each)
    ]
    blamed = [each for each in strings if spot.node in set(walk(each, cst.CSTNode))]
    for chosen in (blamed, strings):
        draft = spot.draft()
        for each in chosen:
            draft.replace(each, static_text(spot, each))
        if chosen and _is_message(spot, chosen[0]):
            yield draft.edit("take the size's value out of the message")


def _is_formatted(spot: Spot, node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.BinaryOperation):
        return isinstance(node.operator, cst.Modulo) and isinstance(node.left, cst.SimpleString)
    if isinstance(node, cst.Call):
        by_method = method(node) == "format" and isinstance(receiver(node), cst.SimpleString)
        return by_method or spot.source.qualified(node) in ("str", "repr")
    return isinstance(node, cst.FormattedString)


def _is_message(spot: Spot, node: cst.BaseExpression) -> bool:
    """Two keys that differ only in the size must not become one."""
    source, assign = spot.source, spot.source.parent(node)
    held = source.code(assign.targets[0].target) if isinstance(assign, cst.Assign) else ""
    uses = [node, *(each for each in names_in(source.scope(node)) if each.value == held)]
    return not any(
        source.above(each, cst.Index)
        or isinstance(source.parent(each), (cst.DictElement, cst.Comparison))
        or method(source.above(source.parent(each) or each, cst.Call)) in ("get", "setdefault", "getattr")
        for each in uses
    )


def static_text(spot: Spot, node: cst.BaseExpression) -> str:
    """A string literal that has the code of each value in place of the value."""
    code = spot.source.code
    if isinstance(node, cst.SimpleString):
        return code(node)
    if isinstance(node, cst.FormattedString):
        quotes = str.maketrans("", "", "\"'\\")
        parts = (
            each.value
            if isinstance(each, cst.FormattedStringText)
            else code(each.expression).translate(quotes)  # type: ignore[attr-defined]
            for each in node.parts
        )
        return node.start.replace("f", "").replace("F", "") + "".join(parts) + node.end
    if isinstance(node, cst.Call) and method(node) != "format":
        return repr(code(node.args[0].value)) if node.args else '""'
    return next(map(code, walk(node, cst.SimpleString)), repr(code(node)))
