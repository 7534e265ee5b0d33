"""The tests on numbers and the sums in a file, by the line that evaluates each."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.probe.inspection import texts
from shapediag_server.symbolic import ParseError, parse
from shapediag_server.worker.experiment.cover.reading import is_int

_MOST_MEMBERS = 256
_CHECKS = ("_assert", "_check")


@dataclass(frozen=True)
class Part:
    # As in ProbeStep.
    kind: str
    site: str
    # Empty for a test that is no arithmetic.
    text: str
    # What is not arithmetic in it, each as Python.
    operands: tuple[str, ...]
    # For a test whether `text` is in a container: that operand.
    container: str = ""
    # The whole of a test, for when it cannot be read.
    whole: str = ""
    # Where `whole` is a key: what it is looked up in.
    table: str = ""

    def step(self, values: Mapping[str, Any]) -> pb.ProbeStep | None:
        """None if it turns out not to be about numbers."""
        step = pb.ProbeStep(kind=self.kind, site=self.site, text=self.text)
        for name, value in values.items():
            if name == self.container:
                step.text = _membership(self.text, value)
            elif is_int(value):
                step.values[name] = int(value)
            elif type(value) is float:
                step.floats[name] = value
            else:
                return None
        return step if step.text and step.values else None


def _membership(item: str, container: Any) -> str:
    if type(container) is range and container.step > 0:
        start, stop, step = container.start, container.stop, container.step
        return f"{start} <= ({item}) < {stop} and (({item}) - {start}) % {step} == 0"
    if type(container) not in (tuple, list, set, frozenset, dict) or len(container) > _MOST_MEMBERS:
        return ""
    return " or ".join(f"({item}) == {each}" for each in container) if all(map(is_int, container)) else ""


@dataclass
class Arithmetic:
    by_line: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    # By each line that raises on a condition: the sites of the tests in that condition.
    deciding: dict[int, tuple[str, ...]] = field(default_factory=dict)


@functools.cache
def arithmetic_in(path: str) -> Arithmetic:
    found = Arithmetic()
    try:
        nodes = list(ast.walk(ast.parse("".join(texts.lines(path)))))
    except (SyntaxError, ValueError, RecursionError):
        return found

    def site(node: ast.expr) -> str:
        return f"{path}:{node.lineno}:{node.col_offset}:{node.end_col_offset}"

    tested: set[ast.expr] = set()
    for node in nodes:
        if condition := _condition(node):
            leaves = list(_leaves(condition))
            tested.update(leaves)
            for raising in _raising(node):
                lines = range(raising.lineno, (raising.end_lineno or 0) + 1)
                found.deciding.update(dict.fromkeys(lines, tuple(map(site, leaves))))
        elif isinstance(node, ast.comprehension):
            tested.update(leaf for each in node.ifs for leaf in _leaves(each))
        elif isinstance(node, ast.Match):
            subject = node.subject
            found.by_line[subject.lineno].append(
                Part("test", site(subject), "", (), whole=ast.unparse(subject))
            )
        elif isinstance(node, ast.Subscript) and _is_lookup(node):
            key, table = ast.unparse(node.slice), ast.unparse(node.value)
            lookup = Part("test", f"{site(node)}[]", "", (), whole=key, table=table)
            found.by_line[node.lineno].append(lookup)
    inner = {
        child for node in nodes if isinstance(node, ast.BinOp | ast.Compare) for child in _operands(node)
    }
    for node in nodes:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name | ast.Attribute):
            node = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
        if not isinstance(node, ast.expr) or _is_about_identity(node):
            continue
        with contextlib.suppress(RecursionError):
            try:
                part = _part(node, site(node), node in tested, node in inner)
            except ParseError:
                part = None
            if node in tested or isinstance(node, ast.Compare) or (part and part.kind == "test"):
                part = replace(part or Part("test", site(node), "", ()), whole=ast.unparse(node))
            if part:
                found.by_line[node.lineno].append(part)
    return found


def _is_lookup(node: ast.Subscript) -> bool:
    """A table may hold anything under a key that no watched request had."""
    parts = [type(each) for each in ast.walk(node.slice)]
    return isinstance(node.ctx, ast.Load) and ast.Name in parts and ast.Slice not in parts


def _is_about_identity(node: ast.expr) -> bool:
    """Whatever chose the object is a test of its own."""
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return True
        case ast.Call(func=ast.Name(id=name)):
            return name in ("isinstance", "issubclass", "hasattr", "callable")
    return False


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    return (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.BinOp))


def _condition(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test) | ast.While(test=test) | ast.Assert(test=test):
            return test
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[test, *_]) if name in _CHECKS:
            return test
        case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
            return node
    return None


def _leaves(condition: ast.expr) -> Iterator[ast.expr]:
    if isinstance(condition, ast.BoolOp):
        yield from (leaf for each in condition.values for leaf in _leaves(each))
    elif isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        yield from _leaves(condition.operand)
    else:
        yield condition


def _raising(node: ast.AST) -> list[ast.stmt | ast.expr]:
    if isinstance(node, ast.If):
        return [each for each in (*node.body, *node.orelse) if isinstance(each, ast.Raise)]
    return [node] if isinstance(node, ast.Assert | ast.Call) else []


def _part(node: ast.expr, site: str, is_tested: bool, is_inner: bool) -> Part | None:
    match node:
        case (
            ast.Compare(left=item, ops=[ast.In() | ast.NotIn()], comparators=[container])
            | ast.Call(func=ast.Attribute(value=container, attr="get"), args=[item, *_])
        ):
            text, name = ast.unparse(item), ast.unparse(container)
            return Part("test", site, text, (*sorted(parse(text).symbols), name), name)
        case ast.Compare():
            kind, text = "test", ast.unparse(node)
        case _ if is_tested:
            kind, text = "test", f"({ast.unparse(node)}) != 0"
        case ast.BinOp() | ast.Call() if not is_inner:
            kind, text = "term", ast.unparse(node)
        case _:
            return None
    expr = parse(text)
    return Part(kind, site, text, tuple(sorted(expr.symbols))) if expr.args and expr.symbols else None
