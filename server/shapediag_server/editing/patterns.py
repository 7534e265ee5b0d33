"""Matches an expression against Python in which capital names stand for any expression, and fills such Python in.

`*A` stands for the other positional arguments and `**K` for the other keywords. `X.roll(S, dims=D)` also matches
`torch.roll(x, 1, 0)`: a method of a tensor may be torch's function, and a keyword may be given by its position.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

import libcst as cst

from shapediag_server.editing.drafts import Draft, expression, fitted
from shapediag_server.editing.source import Source

_PACKAGES = ("torch", "math", "numpy")


@dataclass(frozen=True)
class Part:
    """What a capital name stands for."""

    code: str
    # None for several arguments.
    node: cst.BaseExpression | None = None


Match = Mapping[str, Part]


def match(source: Source, node: cst.BaseExpression, pattern: str) -> Match | None:
    matcher = _Matcher(source)
    return matcher.parts if matcher.fits(_parsed(pattern), node) else None


def fill(draft: Draft, template: str, parts: Match) -> str:
    """With torch's names as the file spells them."""
    filled = expression(template).visit(_Filling(draft, parts))
    assert isinstance(filled, cst.BaseExpression)
    return draft.source.code(filled)


@functools.cache
def _parsed(pattern: str) -> cst.BaseExpression:
    return expression(pattern)


def _variable(node: cst.CSTNode) -> str:
    return node.value if isinstance(node, cst.Name) and re.fullmatch(r"[A-Z]", node.value) else ""


class _Matcher:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.parts: dict[str, Part] = {}

    def fits(self, pattern: cst.CSTNode, node: cst.CSTNode) -> bool:
        source = self._source
        if name := _variable(pattern):
            is_value = isinstance(node, cst.BaseExpression) and not isinstance(node, cst.StarredElement)
            return is_value and self._bind(name, Part(source.code(node), node))  # type: ignore[arg-type]
        if isinstance(pattern, cst.Call):
            return isinstance(node, cst.Call) and self._call_fits(pattern, node)
        if isinstance(pattern, (cst.Name, cst.Attribute)) and source.code(pattern).startswith(_PACKAGES):
            return source.qualified(node) == source.code(pattern) and not isinstance(node, cst.Call)
        ours, theirs = _children(pattern), _children(node)
        if type(pattern) is not type(node) or len(ours) != len(theirs):
            return False
        if isinstance(pattern, cst.Attribute):
            assert isinstance(node, cst.Attribute)
            return pattern.attr.value == node.attr.value and self.fits(pattern.value, node.value)
        is_same = ours or getattr(pattern, "value", None) == getattr(node, "value", None)
        return bool(is_same) and all(map(self.fits, ours, theirs))

    def _bind(self, name: str, part: Part) -> bool:
        return self.parts.setdefault(name, part).code == part.code

    def _call_fits(self, pattern: cst.Call, call: cst.Call) -> bool:
        source, given, function = self._source, list(call.args), pattern.func
        if isinstance(function, cst.Attribute) and _variable(function.value):
            name = source.qualified(call)
            if name == f"torch.{function.attr.value}" and given and not (given[0].keyword or given[0].star):
                return self.fits(function.value, given[0].value) and self._arguments_fit(pattern, given[1:])
            if name.partition(".")[0] in _PACKAGES:
                return False
        return self.fits(function, call.func) and self._arguments_fit(pattern, given)

    def _arguments_fit(self, pattern: cst.Call, given: list[cst.Arg]) -> bool:
        positional = [each for each in given if not each.keyword and each.star != "**"]
        named = [each for each in given if each not in positional]
        for wanted in pattern.args:
            if wanted.star:
                rest = positional if wanted.star == "*" else named
                plain = (each.with_changes(comma=cst.MaybeSentinel.DEFAULT) for each in rest)
                self._bind(
                    _variable(wanted.value),
                    Part(", ".join(self._source.code(each).strip() for each in plain)),
                )
                rest.clear()
                continue
            keyword = wanted.keyword and wanted.keyword.value
            found = [each for each in named if each.keyword and each.keyword.value == keyword] or positional
            if not found or found[0].star or not self.fits(wanted.value, found[0].value):
                return False
            (named if found[0].keyword else positional).remove(found[0])
        return not positional and not named


def _children(node: cst.CSTNode) -> list[cst.CSTNode]:
    layout = (cst.BaseParenthesizableWhitespace, cst.LeftParen, cst.RightParen, cst.Comma)
    return [each for each in node.children if not isinstance(each, layout)]


class _Filling(cst.CSTTransformer):
    def __init__(self, draft: Draft, parts: Match) -> None:
        super().__init__()
        self._draft, self._parts = draft, parts
        self._above: list[cst.CSTNode] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._above.append(node)
        return not self._package_name(node)

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> cst.CSTNode:  # type: ignore[override]
        self._above.pop()
        parent = self._above[-1] if self._above else None
        if name := self._package_name(original_node):
            return expression(self._draft.name(name))
        is_spread = isinstance(parent, cst.Arg) and parent.star
        is_attribute = isinstance(parent, cst.Attribute) and parent.attr is original_node
        if (part := self._parts.get(_variable(original_node))) and not is_spread and not is_attribute:
            return fitted(expression(part.code), original_node, parent)
        if isinstance(updated_node, cst.Call):
            return updated_node.with_changes(
                args=[new for old in updated_node.args for new in self._spread(old)]
            )
        return updated_node

    def _package_name(self, node: cst.CSTNode) -> str:
        code = self._draft.source.code(node) if isinstance(node, cst.Attribute) else ""
        return code if re.fullmatch(rf"({'|'.join(_PACKAGES)})(\.\w+)+", code) else ""

    def _spread(self, argument: cst.Arg) -> list[cst.Arg]:
        if not argument.star or (part := self._parts.get(_variable(argument.value))) is None:
            return [argument.with_changes(comma=cst.MaybeSentinel.DEFAULT)]
        call = expression(f"f({part.code})")
        assert isinstance(call, cst.Call)
        return list(call.args)
