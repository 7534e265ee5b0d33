"""The attributes and globals in which code keeps a value that it could compute again."""

from __future__ import annotations

import ast
import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from shapediag_server.experiments.files import parsed


def cache_names(sources: Iterable[bytes | None]) -> set[str]:
    """Each is set only under a test of itself or its like, and is read beside that test.

    Doing without such a cache is a common repair, and changes nothing that a program shows.
    """
    found: set[str] = set()
    for source in sources:
        with contextlib.suppress(SyntaxError, ValueError):
            found.update(_caches(parsed(source)))
    return found


def _caches(module: ast.Module) -> Iterator[str]:
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    helpers = {each.name: each for each in functions}
    everywhere = {
        id(node): name for each in functions if each.name != "__init__" for name, node in _stores(each, {})
    }
    for function in functions:
        for test in (node for node in ast.walk(function) if isinstance(node, ast.If)):
            stores = [store for statement in test.body for store in _stores(statement, helpers)]
            stores = [(name, node) for name, node in stores if id(node) in everywhere]
            names, inside = {name for name, _ in stores}, {id(node) for _, node in stores}
            read_beside = Counter(_reads(function)) - Counter(_reads(test))
            if names.intersection(_reads(test.test)) and names.intersection(read_beside):
                yield from names - {name for node, name in everywhere.items() if node not in inside}


def _stores(root: ast.AST, helpers: Mapping[str, ast.FunctionDef]) -> Iterator[tuple[str, ast.AST]]:
    """Also those of the `helpers` that it calls."""
    declared = {name for node in ast.walk(root) if isinstance(node, ast.Global) for name in node.names}
    for node in ast.walk(root):
        if isinstance(node, ast.Call) and (called := _name(node.func)):
            if called == "register_buffer" and node.args and isinstance(node.args[0], ast.Constant):
                yield str(node.args[0].value), node
            elif called in helpers:
                yield from _stores(helpers[called], {})
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            name = _name(node.value if isinstance(node, ast.Subscript) else node)
            if name and (
                not isinstance(node, ast.Name) or name in declared or not isinstance(root, ast.FunctionDef)
            ):
                yield name, node


def _reads(root: ast.AST) -> Iterator[str]:
    for node in ast.walk(root):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(getattr(node, "ctx", None), ast.Load) and (name := _name(node)):
            yield name


def _name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
