"""Removes the variables and imports that an edit has left unused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import libcst as cst

from shapediag_server.editing.drafts import Draft, Unfit
from shapediag_server.editing.source import Source, method, names_in, only, source_of, walk

# Calls that only give a value.
_PURE = {"Dim", "len", "int", "float", "min", "max", "range", "list", "tuple", "size", "numel", "dim", "item"}
_MOST_ROUNDS = 4
_NAME = re.compile(rb"(?<![.\w])[A-Za-z_]\w*")


def remove_leftovers(path: str, before: bytes | None, after: bytes, is_script: bool) -> bytes:
    """Another file may import any name of a module, so at the top level only a script loses variables."""
    # Parsing takes seconds for a library's file, and few edits drop a name.
    dropped = Counter(_NAME.findall(before or b"")) - Counter(_NAME.findall(after))
    if not dropped or path.endswith("__init__.py") or (old := source_of(path, before)) is None:
        return after
    unused = {(scope, name) for scope, name, _ in _unused(old, is_script)}
    for _ in range(_MOST_ROUNDS):
        new = source_of(path, after)
        left = [each[2] for each in _unused(new, is_script) if each[:2] not in unused] if new else []
        if not new or not left:
            break
        draft = Draft(new)
        try:
            for statement in left:
                draft.splice(statement, [])
            after = draft.edit("").files[path]
        except Unfit:
            break
    return after


def _unused(source: Source, is_script: bool) -> Iterator[tuple[str, str, cst.BaseStatement]]:
    """The name of the function, the variable, and the statement that does nothing but set it."""
    counts: dict[cst.CSTNode, Counter[str]] = {}
    for statement in (each for each in source.nodes if isinstance(each, cst.SimpleStatementLine)):
        scope, name = source.scope(statement), _defined_by(source, statement, is_script)
        if name and not isinstance(source.parent(source.parent(statement) or scope), cst.ClassDef):
            if scope not in counts:
                counts[scope] = Counter(each.value for each in names_in(scope))
            if counts[scope][name] == sum(each.value == name for each in names_in(statement)):
                yield scope.name.value if isinstance(scope, cst.FunctionDef) else "", name, statement


def _defined_by(source: Source, statement: cst.SimpleStatementLine, is_script: bool) -> str:
    match only(statement):
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))], value=value):
            is_own = is_script or source.scope(statement) is not source.module
            return name if is_own and all(method(each) in _PURE for each in walk(value, cst.Call)) else ""
        case cst.Import(names=[alias]) if alias.evaluated_name in ("math", "numpy"):
            return alias.evaluated_alias or alias.evaluated_name
    return ""
