"""A candidate script, and the means to change its syntax tree."""

from __future__ import annotations

import ast
import builtins
import io
import sys
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

MOST_LINES = 30
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_READS = ("open", "load", "parse_args", "read_text", "listdir", "glob")
_CAUSE = "is_cause"


@dataclass(frozen=True)
class Script:
    # One statement a line.
    text: str
    # The lines that come from those which the finding names.
    causes: frozenset[int] = frozenset()

    @classmethod
    def of(cls, tree: ast.Module) -> Script:
        """Raises SyntaxError if the tree is no program."""
        for node in ast.walk(tree):
            if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
                node.body.append(ast.Pass())  # type: ignore[attr-defined]
        text = ast.unparse(ast.fix_missing_locations(tree)) + "\n"
        pairs = zip(_statements(tree), _statements(ast.parse(text)), strict=False)
        return cls(text, frozenset(new.lineno for old, new in pairs if is_cause(old)))

    def tree(self) -> ast.Module:
        tree = ast.parse(self.text)
        for statement in _statements(tree):
            mark_cause(statement, statement.lineno in self.causes)
        return tree

    @property
    def lines(self) -> int:
        return sum(bool(line.strip()) for line in self.text.splitlines())

    @cached_property
    def libraries(self) -> list[str]:
        """The modules that it imports besides torch's and the standard library's."""
        modules = {module for _, module in imported(self.tree())}
        return sorted(each for each in modules if _is_library(each))

    @cached_property
    def size(self) -> tuple[int, int]:
        """A change must make this less: the uses of libraries, files and literal data, then the code."""
        tree = self.tree()
        foreign = {name for name, module in imported(tree) if _is_library(module)}
        nodes = list(ast.walk(tree))
        uses = sum(isinstance(each, ast.Name) and each.id in foreign for each in nodes)
        uses += sum(isinstance(each, ast.Call) and dotted(each.func).endswith(_READS) for each in nodes)
        return len(foreign) + uses + sum(map(is_literal_tensor, nodes)), len(nodes)

    @property
    def binds_every_name(self) -> bool:
        tree = self.tree()
        known = {*bound_names(tree), *(name for name, _ in imported(tree)), *dir(builtins), "__file__"}
        return "*" in known or known.issuperset(loaded_names(tree))

    def formatted(self) -> str:
        """With double quotes, and blank lines around its imports and definitions."""
        lines = self.text.splitlines()
        for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
            if token.type == tokenize.STRING and '"' not in token.string and token.string.count("'") == 2:
                row, line = token.start[0] - 1, lines[token.start[0] - 1]
                lines[row] = line[: token.start[1]] + token.string.replace("'", '"') + line[token.end[1] :]
        blocks, previous = [], None
        for statement in self.tree().body:
            block = "\n".join(lines[own_lines(statement).start - 1 : statement.end_lineno]).replace(
                ":\n\n", ":\n"
            )
            if isinstance(statement, DEFINITIONS) or isinstance(previous, DEFINITIONS):
                block = "\n\n" + block
            elif isinstance(previous, IMPORTS) and not isinstance(statement, IMPORTS):
                block = "\n" + block
            blocks.append(block)
            previous = statement
        return "\n".join(blocks).strip() + "\n"


def _is_library(module: str) -> bool:
    return module.partition(".")[0] not in ("torch", *sys.stdlib_module_names)


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [slot.node for slot in slots(tree) if isinstance(slot.node, ast.stmt)]


def own_lines(statement: ast.stmt) -> range:
    """Of a compound statement, only those of its head."""
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    body = getattr(statement, "body", None)
    return range(
        first, max(body[0].lineno, statement.lineno + 1) if body else (statement.end_lineno or 0) + 1
    )


def is_cause(statement: ast.AST) -> bool:
    return bool(getattr(statement, _CAUSE, False))


def mark_cause(statement: ast.AST, value: bool = True) -> None:
    setattr(statement, _CAUSE, value)


def is_literal_tensor(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or not node.args or not dotted(node.func).lower().endswith("tensor"):
        return False
    data = node.args[0]
    return isinstance(data, (ast.List, ast.Tuple)) and not loaded_names(data)


class Slot(NamedTuple):
    """A node, and its place in the tree."""

    parent: ast.AST
    field: str
    node: Any
    # The innermost statement, which may be the node.
    statement: ast.AST

    def replace(self, *new: ast.AST) -> None:
        """A member of a list takes any number of nodes."""
        held = getattr(self.parent, self.field)
        if isinstance(held, list):
            at = held.index(self.node)
            held[at : at + 1] = new
        else:
            setattr(self.parent, self.field, new[0] if new else None)
        for each in new if is_cause(self.node) else ():
            mark_cause(each)


def slots(parent: ast.AST, statement: ast.AST | None = None) -> Iterator[Slot]:
    """Of every node below, in the order of the source, and each before those inside it."""
    for field, held in ast.iter_fields(parent):
        for node in list(held) if isinstance(held, list) else [held]:
            if isinstance(node, ast.AST):
                inner = node if isinstance(node, ast.stmt) else statement or parent
                yield Slot(parent, field, node, inner)
                yield from slots(node, inner)


def dotted(node: ast.AST) -> str:
    """The text of `a.b.c`. Where it begins with another expression, ".b.c"."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def imported(tree: ast.AST) -> list[tuple[str, str]]:
    """Each name that an import binds, with the module that it loads."""
    return [
        (alias.asname or alias.name.partition(".")[0], getattr(node, "module", None) or alias.name)
        for node in ast.walk(tree)
        if isinstance(node, IMPORTS)
        for alias in node.names
    ]


def loaded_names(tree: ast.AST) -> list[str]:
    return [
        each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
    ]


def bound_names(tree: ast.AST) -> list[str]:
    """Once for each time that anything but an import binds it, in the order of the source."""
    found = []
    for _, _, node, _ in slots(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.append(node.id)
        elif isinstance(node, ast.arg):
            found.append(node.arg)
        elif isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)) and node.name:
            found.append(node.name)
    return found


def halves(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """All of them, then each half, each quarter and so on down to single items. Later ones come first."""
    length = len(items)
    while length:
        yield from (items[max(end - length, 0) : end] for end in range(len(items), 0, -length))
        length = (length + 1) // 2 if length > 1 else 0
