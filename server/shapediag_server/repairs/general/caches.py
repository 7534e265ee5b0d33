"""Does without a cache while compiling. Its keys and its contents would be guarded on."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

import libcst as cst

from shapediag_server.editing.drafts import Draft, Edit
from shapediag_server.editing.source import Source, method, names_in, only, receiver, walk
from shapediag_server.editing.spots import Spot, skip_inapplicable

_WORDS = "do without the cache while compiling"
_COMPILING = "torch.compiler.is_compiling"


def edits(spot: Spot) -> Iterator[Edit]:
    if (function := spot.source.above(spot.node, cst.FunctionDef)) is None:
        return
    for branch in walk(function, cst.If):
        yield from skip_inapplicable(_without_filling(spot.draft(), function, branch))
    yield from skip_inapplicable(_without_lookups(spot.draft(), function))
    for call in spot.nearby(cst.Call):
        if _is_memoized(spot.source, method(call)) and isinstance(call.func, cst.Name):
            draft, name = spot.draft(), call.func.value
            yield draft.replace(
                call.func, f"{name}.__wrapped__ if {draft.name(_COMPILING)}() else {name}"
            ).edit(_WORDS)


def _is_memoized(source: Source, name: str) -> bool:
    functions = (
        each for each in source.nodes if isinstance(each, cst.FunctionDef) and each.name.value == name
    )
    decorators = (source.qualified(each.decorator) for function in functions for each in function.decorators)
    return any(each in ("functools.cache", "functools.lru_cache") for each in decorators)


def _stores(node: cst.CSTNode) -> list[cst.BaseExpression]:
    """The attributes and entries that are assigned in it."""
    targets = (each.target for each in walk(node, cst.AssignTarget))
    return [each for each in targets if isinstance(each, (cst.Attribute, cst.Subscript))]


def _holder(source: Source, store: cst.BaseExpression) -> str:
    return source.code(store.value if isinstance(store, cst.Subscript) else store)


def _variable_for(source: Source, store: cst.BaseExpression) -> str:
    """`table` for an entry of `self.tables`, and `cos` for `self._cos_cached`."""
    name = re.sub(r"cached?", "", _holder(source, store).rpartition(".")[2]).strip("_")
    name = name.removesuffix("s") if isinstance(store, cst.Subscript) and len(name) > 3 else name
    return name if name.isidentifier() else "value"


def _keys(source: Source, function: cst.FunctionDef, users: Sequence[cst.CSTNode]) -> list[cst.BaseStatement]:
    """The statements that assign a variable which only those nodes read."""
    inside = {each for user in users for each in names_in(user)}
    found = []
    for value in filter(None, {source.definition(each) for each in inside}):
        statement = source.statement(value)
        if isinstance(assign := only(statement), cst.Assign) and source.scope(value) is function:
            name, own = source.code(assign.targets[0].target), set(names_in(statement))
            if all(each in inside or each in own for each in names_in(function) if each.value == name):
                found.append(statement)
    return sorted(found, key=lambda each: source.span(each).start.line)


def _without_filling(draft: Draft, function: cst.FunctionDef, branch: cst.If) -> Iterator[Edit]:
    """For `if key not in cache: cache[key] = value`, after which the cache is read."""
    source, stores = draft.source, _stores(branch.body)
    test, end = source.code(branch.test), source.span(branch).end.line
    if branch.orelse or not any(_holder(source, each).rpartition(".")[2] in test for each in stores):
        return
    later = [each for each in walk(function, cst.BaseExpression) if source.span(each).start.line > end]
    reads = {
        source.code(store): [each for each in later if source.code(each) == source.code(store)]
        for store in stores
    }
    names = {
        slot: source.unused_name(_variable_for(source, store), branch)
        for store in stores
        if reads[slot := source.code(store)]
    }
    lines = []
    for statement in branch.body.body:
        if not (slots := _stores(statement)) or source.code(slots[0]) in names:
            lines.append(source.code(statement).strip("\n"))
    computing = "\n".join(lines)
    for slot, name in names.items():
        computing = computing.replace(slot, name)
        for each in reads[slot]:
            draft.replace(each, name)
    only_cache: list[cst.CSTNode] = [
        branch.test,
        *stores,
        *(each for some in reads.values() for each in some),
    ]
    only_cache += [source.statement(each) for each in stores if source.code(each) not in names]
    keys = [each for each in _keys(source, function, only_cache) if each in source.siblings(branch)]
    caching = [source.code(each).strip("\n") for each in (*keys, branch.with_changes(leading_lines=()))]
    caching += [f"{name} = {slot}" for slot, name in names.items()]
    for key in keys:
        draft.splice(key, [])
    sides = [textwrap.indent(each, "    ") for each in (computing, "\n".join(caching))]
    if names:
        yield draft.replace(branch, f"if {draft.name(_COMPILING)}():\n{sides[0]}\nelse:\n{sides[1]}").edit(
            _WORDS
        )


def _without_lookups(draft: Draft, function: cst.FunctionDef) -> Iterator[Edit]:
    """For code that looks a value up first, and otherwise computes it into a variable and stores that."""
    source = draft.source
    stores = [each for each in _stores(function) if isinstance(each, cst.Subscript)]
    holders = {_holder(source, each) for each in stores}
    tests = [
        each
        for each in walk(function, cst.Comparison)
        if isinstance(each.comparisons[0].operator, cst.In)
        and source.code(each.comparisons[0].comparator) in holders
    ]
    gets = [
        each
        for each in walk(function, cst.Call)
        if method(each) == "get" and source.code(receiver(each) or each) in holders
    ]
    if not (tests or gets):
        return
    compiling = f"{draft.name(_COMPILING)}()"
    entries = [each for each in walk(function, cst.Subscript) if source.code(each.value) in holders]
    for statement in _keys(source, function, [*tests, *gets, *entries]):
        value = next(walk(statement, cst.Assign)).value
        draft.replace(value, f"None if {compiling} else {source.atom(value)}")
    for each in tests:
        draft.replace(each, f"not {compiling} and {source.code(each)}")
    for call in gets:
        draft.replace(call, f"None if {compiling} else {source.code(call)}")
    for statement in dict.fromkeys(map(source.statement, stores)):
        draft.replace(
            statement, f"if not {compiling}:\n{textwrap.indent(source.code(statement).strip(), '    ')}"
        )
    yield draft.edit(_WORDS)
