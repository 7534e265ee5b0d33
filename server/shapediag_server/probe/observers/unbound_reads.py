"""Reads Inductor's generated Python, without running it, for symbols that are used and never bound."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

# ShapeEnv's symbols, Inductor's precomputed sizes, and the size parameters of its kernels.
_SYMBOL = re.compile(r"\b(?:s|u|zu?f|ps|ks)\d+\b")
# The benchmark at the end of a wrapper does read unbound symbols, and torch.compile never calls it.
_HARNESS = re.compile(r"^def (?:get_args|benchmark_compiled_module)\(", re.MULTILINE)


class UnboundRead(NamedTuple):
    name: str
    function: str
    code: str


def unbound_reads(source: str) -> list[UnboundRead]:
    """The first read of each symbol that comes before any binding of it, in the wrapper or its kernels."""
    source = _HARNESS.split(source, maxsplit=1)[0]
    if not _SYMBOL.search(source):
        return []
    try:
        module = ast.parse(source)
    except SyntaxError:
        # The C++ wrapper of AOTInductor.
        return []
    found: dict[str, UnboundRead] = {}
    for read in _scope(module, "<module>", set(), source.split("\n")):
        found.setdefault(read.name, read)
    return list(found.values())


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of one scope, with the value of an assignment ahead of its targets."""
    pending = list(ast.iter_child_nodes(node))[::-1]
    while pending:
        current = pending.pop()
        yield current
        if isinstance(current, ast.Assign):
            pending += [*current.targets, current.value]
        elif not isinstance(current, (ast.FunctionDef, ast.Name)):
            pending += list(ast.iter_child_nodes(current))[::-1]


def _scope(scope: ast.AST, function: str, outer: set[str], lines: list[str]) -> Iterator[UnboundRead]:
    bound, inner = set(outer), []
    for node in _in_order(scope):
        if isinstance(node, ast.Name) and _SYMBOL.fullmatch(node.id):
            if isinstance(node.ctx, ast.Store):
                bound.add(node.id)
            elif node.id not in bound:
                yield UnboundRead(node.id, function, lines[node.lineno - 1].strip())
            elif isinstance(node.ctx, ast.Del):
                bound.remove(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            inner.append(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and "@triton.jit" in node.value:
            yield from unbound_reads(node.value)
    for definition in inner:
        yield from _scope(definition, definition.name, bound, lines)
