"""A source file as a concrete syntax tree, and the way from a position to its nodes."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import TypeVar

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

_Node = TypeVar("_Node", bound=cst.CSTNode)
# As Python gives it: line, column, end line and end column, with columns in UTF-8 bytes.
Position = tuple[int, int, int, int]
ATOMS = (
    cst.Name,
    cst.Attribute,
    cst.Call,
    cst.Subscript,
    cst.BaseNumber,
    cst.BaseString,
    cst.List,
    cst.BaseComp,
)
_BLOCKS = (cst.BaseSuite, cst.Else, cst.If)
_LAYOUT = (cst.BaseParenthesizableWhitespace, cst.TrailingWhitespace, cst.EmptyLine, cst.Comma)


@functools.lru_cache(maxsize=32)
def source_of(path: str, content: bytes | None) -> Source | None:
    """None for a file that is absent or is not Python."""
    try:
        return Source(path, cst.parse_module(content)) if content is not None else None
    except (cst.ParserSyntaxError, SyntaxError, ValueError, RecursionError):
        return None


def walk(node: cst.CSTNode, kind: type[_Node]) -> Iterator[_Node]:
    """From the outside in, the node itself included."""
    if isinstance(node, kind):
        yield node
    for child in node.children:
        if not isinstance(child, _LAYOUT):
            yield from walk(child, kind)


def only(statement: cst.CSTNode | None) -> cst.BaseSmallStatement | None:
    """What a line holds, if that is one simple statement."""
    simple = isinstance(statement, (cst.SimpleStatementLine, cst.SimpleStatementSuite))
    return statement.body[0] if simple and len(statement.body) == 1 else None  # type: ignore[union-attr]


def positional(call: cst.Call) -> list[cst.BaseExpression]:
    return [each.value for each in call.args if each.keyword is None and not each.star]


def argument(call: cst.Call, name: str, position: int | None = None) -> cst.BaseExpression | None:
    named = [each.value for each in call.args if each.keyword and each.keyword.value == name]
    return next(iter(named or (positional(call)[position:] if position is not None else ())), None)


def method(node: cst.CSTNode | None) -> str:
    """The last name of what a node calls."""
    function = node.func if isinstance(node, cst.Call) else None
    return function.attr.value if isinstance(function, cst.Attribute) else getattr(function, "value", "")


def receiver(call: cst.Call) -> cst.BaseExpression | None:
    return call.func.value if isinstance(call.func, cst.Attribute) else None


def names_in(node: cst.CSTNode) -> list[cst.Name]:
    """The variables, without the names of attributes and keywords."""
    others = {id(each.attr) for each in walk(node, cst.Attribute)} | {
        id(each.keyword) for each in walk(node, cst.Arg)
    }
    return [each for each in walk(node, cst.Name) if id(each) not in others]


class Source:
    def __init__(self, path: str, module: cst.Module) -> None:
        self.path, self.module = path, module
        self._ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        self.lines = re.split(r"\r\n|\r|\n", module.code)
        self._parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self.nodes = list(walk(module, cst.CSTNode))
        for node in self.nodes:
            self._parents.update(dict.fromkeys(node.children, node))
        # What each name that the file imports at its top level stands for.
        self.imported = dict(self._imports())

    def span(self, node: cst.CSTNode) -> CodeRange:
        return self._ranges[node]

    def code(self, node: cst.CSTNode) -> str:
        """Without brackets around it that it does not need."""
        if isinstance(node, cst.BaseExpression) and not isinstance(node, (cst.Tuple, cst.GeneratorExp)):
            bare = self.module.code_for_node(node.with_changes(lpar=(), rpar=()))
            if "\n" not in bare:
                return bare
        return self.module.code_for_node(node).replace("\r\n", "\n")

    def atom(self, node: cst.BaseExpression) -> str:
        """As an operand."""
        text = self.code(node)
        return text if isinstance(node, ATOMS) or (node.lpar and "\n" in text) else f"({text})"

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def above(self, node: cst.CSTNode, kind: type[_Node]) -> _Node | None:
        """The nearest node of that kind, the node itself included."""
        found: cst.CSTNode | None = node
        while found is not None and not isinstance(found, kind):
            found = self.parent(found)
        return found

    def statement(self, node: cst.CSTNode) -> cst.BaseStatement:
        found = self.above(node, cst.BaseStatement)
        assert found is not None
        return found

    def siblings(self, statement: cst.BaseStatement) -> list[cst.BaseStatement]:
        """The statements of its block. Empty for an elif."""
        holder = self.parent(statement)
        return list(holder.body) if isinstance(holder, (cst.IndentedBlock, cst.Module)) else []

    def scope(self, node: cst.CSTNode) -> cst.CSTNode:
        return self.above(node, cst.FunctionDef) or self.module

    def head(self, statement: cst.CSTNode, kind: type[_Node]) -> list[_Node]:
        """The nodes of a statement, less those of the blocks under it."""
        parts = [each for each in statement.children if not isinstance(each, _BLOCKS)]
        return [node for each in parts for node in walk(each, kind)]

    def on_line(self, line: int, kind: type[_Node]) -> list[_Node]:
        """Those that cover it, from the outside in."""
        found = (each for each in self.nodes if isinstance(each, kind))
        return [each for each in found if self.span(each).start.line <= line <= self.span(each).end.line]

    def position(self, node: cst.CSTNode) -> Position:
        span = self.span(node)
        start, end = (
            len("".join(self.lines[each.line - 1 : each.line])[: each.column].encode())
            for each in (span.start, span.end)
        )
        return span.start.line, start, span.end.line, end

    def at(self, line: int, position: Position | None = None) -> cst.CSTNode | None:
        """The expression at that position, or else the line's statement."""
        for node in self.on_line(position[0], cst.BaseExpression) if position else ():
            if self.position(node) == position:
                return node
        return next(reversed(self.on_line(line, cst.BaseStatement)), None)

    def qualified(self, node: cst.CSTNode) -> str:
        """The whole name of a function or of what a call calls: "torch.nn.functional.pad", "len"."""
        function = node.func if isinstance(node, cst.Call) else node
        plain = all(
            isinstance(each, (cst.Name, cst.Attribute, cst.Dot)) for each in walk(function, cst.CSTNode)
        )
        first, dot, rest = ((plain and get_full_name_for_node(function)) or "").partition(".")
        return self.imported.get(first, first) + dot + rest

    def definition(self, name: cst.Name) -> cst.BaseExpression | None:
        """What was last assigned to a variable before it is read here."""
        for scope in dict.fromkeys((self.scope(name), self.module)):
            earlier = [
                value
                for each in walk(scope, cst.Assign)
                if self.scope(each) is scope
                if scope is not self.scope(name) or self.span(each).end.line < self.span(name).start.line
                for target in each.targets
                for value in _assigned(target.target, each.value, name.value)
            ]
            if earlier:
                return earlier[-1]
        return None

    def resolved(self, node: cst.BaseExpression) -> cst.BaseExpression:
        for _ in range(8):
            if not isinstance(node, cst.Name) or (value := self.definition(node)) is None:
                break
            node = value
        return node

    def unused_name(self, wanted: str, near: cst.CSTNode) -> str:
        taken = {each.value for each in names_in(self.scope(near))} | self.imported.keys()
        return next(each for each in (wanted, *(f"{wanted}_{n}" for n in range(2, 99))) if each not in taken)

    def _imports(self) -> Iterator[tuple[str, str]]:
        for node in (each for each in self.nodes if isinstance(each, (cst.Import, cst.ImportFrom))):
            if self.scope(node) is not self.module or isinstance(node.names, cst.ImportStar):
                continue
            for each in node.names:
                name, alias = each.evaluated_name, each.evaluated_alias
                if isinstance(node, cst.ImportFrom):
                    origin = get_full_name_for_node(node.module) if node.module else ""
                    yield alias or name, f"{'.' * len(node.relative)}{origin}.{name}"
                else:
                    yield (alias, name) if alias else (name.partition(".")[0],) * 2


def _assigned(
    target: cst.BaseExpression, value: cst.BaseExpression, name: str
) -> Iterator[cst.BaseExpression]:
    if isinstance(target, cst.Name) and target.value == name:
        yield value
    elif isinstance(target, (cst.Tuple, cst.List)) and isinstance(value, (cst.Tuple, cst.List)):
        for left, right in zip(target.elements, value.elements, strict=False):
            yield from _assigned(left.value, right.value, name)
