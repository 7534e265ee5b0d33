"""What differs between the source that a process loaded and another: functions, and statements that have run."""

from __future__ import annotations

import ast
import copy
import difflib
import importlib.util
import types
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb

# The names of the classes and functions around a function and its own, each with a count among those so named.
Key = tuple[tuple[str, int], ...]
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class NeedsWholeRun(Exception):
    """The change cannot be made in a process that has already run. The text says why."""


@dataclass(frozen=True)
class Statement:
    """Without the blocks under it."""

    scope: Key
    node: ast.AST
    # Its tree, less positions, blocks and the bodies of lambdas.
    text: str

    @property
    def line(self) -> int:
        return min(
            getattr(each, "lineno", 0) for each in (self.node, *getattr(self.node, "decorator_list", ()))
        )

    def walk(self) -> Iterator[ast.AST]:
        for name, field in ast.iter_fields(self.node):
            for child in field if isinstance(field, list) else [field]:
                if name not in _BLOCKS and isinstance(child, ast.AST):
                    yield from ast.walk(child)


class Version:
    """One content of a file."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.text = path, importlib.util.decode_source(content)
        self.tree = ast.parse(self.text)
        # By the line at which the code of each function begins, and its name.
        self._keys: dict[tuple[int, str], list[Key]] = {}
        self.statements = list(self._statements(self.tree, (), Counter()))

    @cached_property
    def codes(self) -> dict[Key, types.CodeType]:
        return self.codes_of(self.tree)

    def codes_of(self, tree: ast.Module) -> dict[Key, types.CodeType]:
        """`tree` has the same functions at the same lines."""
        found: dict[Key, types.CodeType] = {}
        waiting = {place: list(keys) for place, keys in self._keys.items()}

        def visit(code: types.CodeType) -> None:
            if keys := waiting.get((code.co_firstlineno, code.co_name)):
                found[keys.pop(0)] = code
            for inner in code.co_consts:
                if isinstance(inner, types.CodeType):
                    visit(inner)

        visit(compile(tree, self.path, "exec", dont_inherit=True))
        return found

    def _statements(self, node: ast.AST, scope: Key, counts: Counter[str]) -> Iterator[Statement]:
        blocks = (getattr(node, name, None) for name in _BLOCKS)
        for each in (child for block in blocks if isinstance(block, list) for child in block):
            yield (statement := Statement(scope, each, ast.dump(_Head().visit(_without_blocks(each)))))
            for function in (inner for inner in statement.walk() if isinstance(inner, ast.Lambda)):
                key = self._key(scope, "<lambda>", function.lineno, counts)
                yield Statement(key, function.body, ast.dump(function.body))
            if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                yield from self._statements(
                    each, self._key(scope, each.name, statement.line, counts), Counter()
                )
            else:
                yield from self._statements(each, scope, counts)

    def _key(self, scope: Key, name: str, line: int, counts: Counter[str]) -> Key:
        counts[name] += 1
        self._keys.setdefault((line, name), []).append(key := (*scope, (name, counts[name])))
        return key


def _without_blocks(node: ast.AST) -> ast.AST:
    head = copy.copy(node)
    for name in (each for each in _BLOCKS if hasattr(head, each)):
        setattr(head, name, [])
    return copy.deepcopy(head)


class _Head(ast.NodeTransformer):
    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        node.body = ast.Constant(None)
        return node


class ChangedFile:
    def __init__(self, old: Version, new: Version, old_lines: list[int]) -> None:
        self.old, self.new = old, new
        self._new_lines = {line: at for at, line in reversed(list(enumerate(old_lines, 1)))}
        ours, theirs = ([(each.scope, each.text) for each in side.statements] for side in (old, new))
        self._blocks = [
            (tag, old.statements[start:end], new.statements[new_start:new_end])
            for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
                None, ours, theirs, autojunk=False
            ).get_opcodes()
        ]
        self.removed = [each for tag, gone, _ in self._blocks if tag != "equal" for each in gone]
        self.added = [each for tag, _, come in self._blocks if tag != "equal" for each in come]

    def moved(self, caller: pb.Caller) -> pb.Caller:
        """At its line in the new content."""
        found, shift = pb.Caller(), self._new_lines.get(caller.line, caller.line) - caller.line
        found.CopyFrom(caller)
        found.line += shift
        found.end_line += shift * bool(found.end_line)
        return found

    def successors(self, statement: Statement) -> list[Statement]:
        """What stands in place of one of the old statements."""
        tag, gone, come = next(each for each in self._blocks if statement in each[1])
        return [come[gone.index(statement)]] if tag == "equal" else come
