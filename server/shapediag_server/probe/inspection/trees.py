"""Finds an instruction in the syntax tree of its file."""

from __future__ import annotations

import ast
import functools
import re
from typing import Any

from shapediag_server.probe.inspection import texts
from shapediag_server.probe.inspection.frames import Site

# A backslash, or the escapes that decide where a string or a line ends.
_ESCAPE = re.compile(r"""(\\[\\'"\r\n]|\\N\{)|\\""")


@functools.lru_cache(maxsize=64)
def _parsed(source: str) -> ast.Module | None:
    # Python would warn the user again of each invalid escape, and silencing that resets the warnings
    # that are shown only once. What a string says is of no interest here.
    try:
        return ast.parse(_ESCAPE.sub(lambda found: found[1] or "_", source))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _function_around(site: Site) -> ast.Module | None:
    """The site's function alone, at its own lines. Parsing a library's whole file would cost more than all else."""
    lines, header = texts.lines(site.path), re.compile(rf"([ \t]*)def {re.escape(site.function)}\(")
    above = range(min(site.line, len(lines)) - 1, 0, -1)
    first, found = next(((at, found) for at in above if (found := header.match(lines[at]))), (0, None))
    if found is None:
        return None
    outside = re.compile(rf"[ \t]{{0,{len(found[1])}}}[^\s#)]")
    end = next((at for at in range(first + 1, len(lines)) if outside.match(lines[at])), len(lines))
    opening = "\n" * (first - 1) + ("class _:\n" if found[1] else "\n")
    # Where a string or a bracket only looked like its end, this does not parse.
    return _parsed(opening + "".join(lines[first:end])) if site.line <= end else None


def _covers(node: Any, line: int) -> bool:
    if not hasattr(node, "lineno"):
        return True
    first = (getattr(node, "decorator_list", None) or [node])[0]
    return bool(first.lineno <= line <= node.end_lineno)


def _starts_at(node: Any, site: Site) -> bool:
    if (node.lineno, node.col_offset) == (site.line, site.column):
        return True
    # An attribute or a method call on a later line than its object is placed at its name.
    named: Any = node.func if isinstance(node, ast.Call) else node
    return (
        isinstance(named, ast.Attribute)
        and named.lineno != named.end_lineno == site.line
        and (named.end_col_offset == site.column + len(named.attr))
    )


def ancestry(site: Site) -> list[Any]:
    """The expression or statement that spans a site, and each node around it, at least up to its function."""
    # Text that is in no file has no digest, and may change under its name.
    digest = texts.digest(site.path)
    return _ancestry(site, digest) if digest else _ancestry.__wrapped__(site, digest)


@functools.lru_cache(maxsize=256)
def _ancestry(site: Site, digest: str) -> list[Any]:
    tree = (_function_around(site) or _parsed("".join(texts.lines(site.path)))) if site.end_column else None
    matches: list[list[Any]] = []
    pending: list[list[Any]] = [[tree]] if tree else []
    while pending:
        path = pending.pop()
        node = path[0]
        if (
            isinstance(node, (ast.expr, ast.stmt))
            and not isinstance(node, ast.Expr)
            and node.end_col_offset == site.end_column
            and _starts_at(node, site)
        ):
            matches.append(path)
        pending += [[child, *path] for child in ast.iter_child_nodes(node) if _covers(child, site.line)]
    exact = [path for path in matches if path[0].end_lineno == site.line + site.more_lines]
    if exact:
        # Before 3.12 the parts of an f-string all have its span. The whole comes first.
        return exact[0]
    # Dynamo's stacks keep the column on which an expression ends, and not the line.
    return matches[0] if len(matches) == 1 and not site.more_lines else []


def call_at(site: Site) -> ast.Call | None:
    """The call that spans a site, parsed alone and at its own place. It costs far less than its `ancestry`."""
    lines = texts.lines(site.path)[site.line - 1 : site.line + site.more_lines]
    if not site.end_column or not lines:
        return None
    encoded = [line.encode(errors="replace") for line in lines]
    encoded[-1] = encoded[-1][: site.end_column]
    code = b"".join(encoded)[site.column :].decode(errors="replace")
    # The bracket stands in the blank space before it, so that it may run over several lines.
    before = "\n" * (site.line - 2) + "(\n" + " " * site.column
    tree = _parsed(f"{before}{code})") if site.line > 1 else None
    call = (
        tree.body[0].value
        if tree and isinstance(tree.body[0], ast.Expr)
        else next(iter(ancestry(site)), None)
    )
    return call if isinstance(call, ast.Call) else None


def text_of(node: Any, path: str) -> str:
    lines = [line.encode(errors="replace") for line in texts.lines(path)[node.lineno - 1 : node.end_lineno]]
    lines[-1] = lines[-1][: node.end_col_offset]
    return b"".join(lines)[node.col_offset :].decode(errors="replace")
