"""What the source says of an expression: who receives it, what waits for it, and whose value it works on."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from shapediag_server.probe.inspection.frames import Site
from shapediag_server.probe.inspection.trees import ancestry, text_of

_MAX_NAME = 48
_MAX_STATEMENTS = 4
_CONVERSIONS = ("int", "float", "bool")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.Module)


def targets(path: list[Any]) -> list[ast.expr]:
    """What is assigned the whole value of the expression that `path` begins with."""
    node, parent = path[:2]
    if isinstance(parent, ast.Assign) and parent.value is node:
        return parent.targets
    if isinstance(parent, (ast.AnnAssign, ast.NamedExpr)) and parent.value is node:
        return [parent.target]
    if isinstance(parent, ast.Tuple):
        # a, b = f(x), g(x)
        return [
            target.elts[parent.elts.index(node)]
            for target in targets(path[1:])
            if isinstance(target, (ast.Tuple, ast.List))
            and len(target.elts) == len(parent.elts)
            and not any(isinstance(each, ast.Starred) for each in (*target.elts, *parent.elts))
        ]
    return []


def on_stack(site: Site) -> list[str]:
    """Names for what Python's stack holds once the expression at a site has its value, from that value down."""
    path = ancestry(site)
    if not path or not isinstance(path[0], ast.expr):
        return []
    assigned = [each for each in targets(path) if isinstance(each, ast.Name)]
    return [_name(node, site.path) for node in ((assigned or path)[0], *_waiting(path))]


def _waiting(path: list[Any]) -> Iterator[ast.expr]:
    for node, parent in itertools.pairwise(each for each in path if not isinstance(each, ast.keyword)):
        match parent:
            case ast.BinOp():
                operands = [parent.left, parent.right]
            case ast.Compare(comparators=[right]):
                operands = [parent.left, right]
            case ast.Call():
                operands = [parent.func, *parent.args, *(each.value for each in parent.keywords)]
            case ast.Tuple() | ast.List():
                operands = parent.elts
            case ast.Subscript():
                operands = [parent.value, parent.slice]
            case ast.AugAssign(target=ast.Name()):
                operands = [parent.target, parent.value]
            case ast.Attribute() | ast.UnaryOp():
                continue
            case _:
                return
        if any(isinstance(each, ast.Starred) for each in operands):
            return
        yield from reversed(operands[: operands.index(node)])


def _name(node: ast.expr, path: str) -> str:
    text = " ".join(text_of(node, path).split())
    if len(text) > _MAX_NAME and isinstance(node, ast.Call):
        text = f"{_name(node.func, path)}(...)"
    if len(text) > _MAX_NAME + len("(...)"):
        return ""
    return text if isinstance(node, (ast.Name, ast.Attribute, ast.Call, ast.Subscript)) else f"({text})"


def is_on_parameter(path: list[Any]) -> bool:
    """As Syntax.on_parameter."""
    function = next(each for each in path if isinstance(each, _SCOPES))
    match path[:2]:
        case [ast.Call(func=ast.Name(id=called), args=[ast.Name(id=name)]), _] if called in _CONVERSIONS:
            pass
        case [ast.Name(id=name) | ast.UnaryOp(op=ast.Not(), operand=ast.Name(id=name)), ast.Assert()]:
            pass
        case [
            ast.Name(id=name) | ast.UnaryOp(op=ast.Not(), operand=ast.Name(id=name)),
            ast.If(body=[ast.Raise()]),
        ]:
            pass
        case _:
            return False
    if not isinstance(function, ast.FunctionDef) or name not in (each.arg for each in function.args.args):
        return False
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    steps = [
        each for each in nodes if isinstance(each, ast.stmt) and not isinstance(each, (ast.Expr, ast.Import))
    ]
    computes = any(isinstance(each, (ast.BinOp, ast.For, ast.Subscript)) for each in nodes)
    return len(steps) <= _MAX_STATEMENTS and not computes and not _assignments(function, name)


def argument_made(call: Site, name: str = "") -> Site | None:
    """The last assignment before a call to a variable, by default the one that it passes first."""
    match ancestry(call):
        case [ast.Call(args=given), *outer]:
            name = name or next((each.id for each in given[:1] if isinstance(each, ast.Name)), "")
            scope = next(each for each in outer if isinstance(each, _SCOPES))
            lines = [each.lineno for each in _assignments(scope, name) if each.lineno < call.line]
            return Site(call.path, max(lines), call.function) if lines else None
    return None


def _assignments(scope: ast.AST, name: str) -> list[ast.Name]:
    found, pending = [], list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name:
            found.append(node)
        elif not isinstance(node, (*_SCOPES, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)
    return found
