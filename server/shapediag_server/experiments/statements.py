"""The statements that a change adds or removes, read from the syntax, so that layout and comments do not count."""

from __future__ import annotations

import ast
import copy
import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shapediag_server.experiments.files import Change, parsed

_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPILING = re.compile(
    r"\b(_dynamo|_inductor|_functorch|compiler|experimental|Dim|(maybe_)?mark_(dynamic|unbacked|static))\b"
)


@dataclass(frozen=True)
class Statement:
    """Of an `if`, a loop or a definition, only the head."""

    file: str
    line: int
    # It has run if one of these lines has. For a function, they are its first statement's.
    lines: range
    text: str
    # The same without what only says how to compile. Empty if that is all that it says.
    computes: str


@dataclass(frozen=True)
class ChangedStatements:
    # One that is rewritten in its place counts as added only.
    removed: list[Statement]
    added: list[Statement]
    # Those of `added` that replace nothing.
    inserted: list[Statement]


def is_python(change: Change) -> bool:
    try:
        return change.path.endswith(".py") and bool(parsed(change.before) and parsed(change.after))
    except (SyntaxError, ValueError):
        return False


def changed_statements(changes: list[Change]) -> ChangedStatements:
    """One that differs only in how it compiles has `computes` empty."""
    found = ChangedStatements([], [], [])
    for change in filter(is_python, changes):
        old, new = (
            list(_statements(change.path, parsed(each).body)) for each in (change.before, change.after)
        )
        matcher = difflib.SequenceMatcher(
            None, [each.text for each in old], [each.text for each in new], False
        )
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            if tag != "equal":
                gone, come = old[start:end], new[new_start:new_end]
                kept = {each.computes for each in gone} & {each.computes for each in come}
                gone, come = (
                    [replace(each, computes="") if each.computes in kept else each for each in some]
                    for some in (gone, come)
                )
                is_rewritten = len(gone) == len(come) and all(
                    bool(a.computes) <= bool(b.computes) for a, b in zip(gone, come, strict=True)
                )
                found.removed.extend([] if is_rewritten else [each for each in gone if each.computes])
                found.added.extend(come)
                found.inserted.extend([] if gone else come)
    return found


def _statements(file: str, body: list[ast.stmt]) -> Iterator[Statement]:
    """Without those that compute nothing. How an error is made and worded is no part of a result."""
    for node in body:
        blocks = [each for name in _BODIES[:3] if (each := getattr(node, name, None))]
        blocks += [each.body for name in _BODIES[3:] for each in getattr(node, name, ())]
        if not _is_inert(node):
            head = _head(node)
            first = (
                next((each for each in blocks[0] if not _is_inert(each)), None)
                if isinstance(node, _FUNCTIONS)
                else None
            )
            yield Statement(file, node.lineno, _lines(first or node), ast.dump(head), _computation(head))
        for block in blocks:
            if not isinstance(block[-1], ast.Raise) or isinstance(node, _FUNCTIONS):
                yield from _statements(file, block)


def _is_inert(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_annotation = isinstance(node, ast.AnnAssign) and node.value is None
    return (
        is_text or is_annotation or isinstance(node, (ast.Raise, ast.Pass, ast.Global, ast.Nonlocal, ast.Try))
    )


def _head(node: ast.stmt) -> ast.stmt:
    head = copy.copy(node)
    for name in set(_BODIES).intersection(node._fields):
        setattr(head, name, [])
    return head


def _lines(node: ast.stmt) -> range:
    start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    body = getattr(node, "body", None)
    return range(start, max(body[0].lineno, start + 1) if body else (node.end_lineno or start) + 1)


def _computation(head: ast.stmt) -> str:
    if isinstance(head, (ast.Import, ast.ImportFrom)):
        return "" if "torch" in ast.unparse(head) or not getattr(head, "module", None) else ast.dump(head)
    bare = _WithoutOptions().visit(copy.deepcopy(head))
    if isinstance(bare, (ast.Expr, ast.Assign)):
        subject = bare.value.func if isinstance(bare.value, ast.Call) else getattr(bare, "targets", [bare])[0]
        if _COMPILING.search(ast.unparse(subject)):
            return ""
    return ast.dump(bare)


class _WithoutOptions(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if re.search(r"(\b|_)(compile|export)$", ast.unparse(node.func)):
            node.keywords = [each for each in node.keywords if each.arg in ("args", "kwargs", "model", "mod")]
            return node if node.args or node.keywords else node.func
        return node
