"""From the line at which a wrong value shows to the Python before it, of which a graph has no node."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
import types
from collections.abc import Collection, Mapping
from typing import Any

from shapediag_proto.v1.trace_pb2 import WrongResult
from shapediag_server.probe.inspection.owners import is_users

Line = WrongResult.Line


def users_frame() -> types.FrameType | None:
    """The innermost frame that is neither torch's nor shapediag's."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def deciding_test(file: str, line: int) -> Line | None:
    """The innermost `if` that holds the line, or else the last one before it that may return."""
    if (function := _function_at(file, line)) is None:
        return None
    tests = [node for node in ast.walk(function) if isinstance(node, (ast.If, ast.IfExp))]
    around = [
        node
        for node in tests
        if _holds(node, line) and not (isinstance(node, ast.If) and _holds(node.test, line))
    ]
    before = [
        node
        for node in tests
        if node.lineno < line and any(isinstance(each, ast.Return) for each in ast.walk(node))
    ]
    lines = [node.test.lineno for node in around or before]
    return Line(file=file, line=max(lines), function=function.name) if lines else None


def wrong_variable(
    file: str, line: int, variables: Mapping[str, float], in_graph: Collection[float]
) -> tuple[Line, str] | None:
    """The first assignment, of those that the line depends on, whose number in eager mode the graph never has."""
    if (function := _function_at(file, line)) is None:
        return None
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    for name in (node.id for node in names if node.lineno == line and isinstance(node.ctx, ast.Load)):
        stores = [
            node.lineno
            for node in names
            if node.id == name and isinstance(node.ctx, ast.Store) and node.lineno < line
        ]
        if stores and name in variables and variables[name] not in in_graph:
            others = {
                each: value
                for each, value in variables.items()
                if each != name and not _is_literal(function, each)
            }
            here = Line(file=file, line=max(stores), function=function.name), name
            return (
                None
                if _is_literal(function, name)
                else wrong_variable(file, max(stores), others, in_graph) or here
            )
    return None


def assumed_constant(file: str, line: int) -> Line | None:
    """The decorator by which a function that the line calls is run only once, while tracing."""
    nodes = list(ast.walk(_tree(file)))
    called = {
        ast.unparse(node.func).rpartition(".")[2]
        for node in nodes
        if isinstance(node, ast.Call) and _holds(node, line)
    }
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in called):
        for decorator in function.decorator_list:
            if ast.unparse(decorator).endswith("assume_constant_result"):
                return Line(file=file, line=decorator.lineno, function=function.name)
    return None


def _is_literal(function: ast.FunctionDef, name: str) -> bool:
    assignments = (node for node in ast.walk(function) if isinstance(node, ast.Assign))
    return any(
        isinstance(node.value, ast.Constant) and ast.unparse(node.targets[0]) == name for node in assignments
    )


@functools.cache
def _tree(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))


def _function_at(file: str, line: int) -> ast.FunctionDef | None:
    found = [
        node for node in ast.walk(_tree(file)) if isinstance(node, ast.FunctionDef) and _holds(node, line)
    ]
    return found[-1] if found else None


def _holds(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)
