"""The span in the source of each instruction, on Python 3.10, whose bytecode has only lines.

The file is compiled again with each node's own number for its line, and the two bytecodes are aligned.
"""

from __future__ import annotations

import ast
import difflib
import dis
import functools
import re
import types
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from shapediag_server.probe.inspection import texts

# The compiler adds and drops these according to line numbers.
_UNALIGNED = ("NOP", "EXTENDED_ARG", "JUMP_ABSOLUTE", "JUMP_FORWARD")
_FILE = "<numbered>"
_AT_THEIR_NAME = ("LOAD_ATTR", "STORE_ATTR", "LOAD_METHOD", "CALL_METHOD")


class Span(NamedTuple):
    """As dis.Positions."""

    lineno: int
    end_lineno: int
    col_offset: int
    end_col_offset: int


def span_at(code: types.CodeType, offset: int | None) -> Span | None:
    """None where the source is not to be had, or does not match the code."""
    source = "".join(texts.lines(code.co_filename))
    return _spans(_ByIdentity(code), source).get(offset) if source and offset is not None else None


class _ByIdentity:
    """Dynamo may put a dict among the constants of the code that it writes, which then has no hash."""

    def __init__(self, code: types.CodeType) -> None:
        self.code = code

    def __hash__(self) -> int:
        return id(self.code)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.code is self.code


@functools.lru_cache(maxsize=256)
def _spans(key: _ByIdentity, source: str) -> dict[int, Span]:
    running = list(_instructions(key.code))
    lines, found = {line for _, line in running}, dict[int, Span]()
    # A function that Dynamo resumes has another name, so the one whose lines and instructions match best is taken.
    for placed in (each for each in _placed(source) if not lines.isdisjoint(span.lineno for _, span in each)):
        matcher = difflib.SequenceMatcher(
            None, [_token(each) for each, _ in running], [_token(each) for each, _ in placed], autojunk=False
        )
        spans = {
            instruction.offset: span
            for ours, theirs, count in matcher.get_matching_blocks()
            for (instruction, line), (_, span) in zip(
                running[ours : ours + count], placed[theirs:], strict=False
            )
            if span.lineno == line
        }
        found = max(found, spans, key=len)
    return found


@functools.lru_cache(maxsize=16)
def _placed(source: str) -> list[list[tuple[dis.Instruction, Span]]]:
    """For each code object of the file, its instructions with their spans."""
    # The user has been warned once. catch_warnings would also reset the warnings that are shown only once.
    filters: Any = warnings.filters
    filters.insert(0, ignored := ("ignore", None, Warning, re.compile(_FILE), 0))
    try:
        tree = ast.parse(source, _FILE)
        nodes: list[Any] = [each for each in ast.walk(tree) if hasattr(each, "lineno")]
        spans = [Span(each.lineno, each.end_lineno, each.col_offset, each.end_col_offset) for each in nodes]
        for number, node in enumerate(nodes, 1):
            node.lineno = node.end_lineno = number
        module = compile(tree, _FILE, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return []
    finally:
        filters.remove(ignored)
    calls = {each.func.lineno: each.lineno for each in nodes if isinstance(each, ast.Call)}

    def span_of(instruction: dis.Instruction, number: int) -> Span:
        span = spans[(calls.get(number, number) if instruction.opname == "CALL_METHOD" else number) - 1]
        named, end = nodes[number - 1], spans[number - 1]
        if (
            instruction.opname in _AT_THEIR_NAME
            and isinstance(named, ast.Attribute)
            and end.lineno != end.end_lineno
        ):
            return span._replace(lineno=end.end_lineno, col_offset=end.end_col_offset - len(named.attr))
        return span

    return [
        [(each, span_of(each, number)) for each, number in _instructions(code) if 0 < number <= len(nodes)]
        for code in texts.nested_code(module)
    ]


def _instructions(code: types.CodeType) -> Iterator[tuple[dis.Instruction, int]]:
    """Each with its line."""
    starts, line = dict(dis.findlinestarts(code)), 0
    for each in dis.get_instructions(code):
        line = starts.get(each.offset) or line
        if each.opname not in _UNALIGNED:
            yield each, line


def _token(instruction: dis.Instruction) -> tuple[str, object]:
    is_named = instruction.opcode in (*dis.hasname, *dis.haslocal, *dis.hasfree)
    return instruction.opname, instruction.argval if is_named else None
