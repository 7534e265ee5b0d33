"""Rewrites that change how a program reads, and nothing that it does. Each keeps the order of its statements."""

import ast
import io
import subprocess
import sys
import tokenize
from pathlib import Path

_COMMENT = "  # for row in range(len(x)): assert x.shape[0] // 0 == '%d' % int(n).item(), math.gcd(8, 12)"


def disguise(programs, folder):
    paths = [folder / each.name for each in programs]
    for program, path in zip(programs, paths, strict=True):
        path.write_text(ast.unparse(_renamed(_aliased(ast.parse(program.read_text())))))
    # So narrow that nearly every call and condition is spread over several lines.
    subprocess.run(
        [sys.executable, "-m", "ruff", "format", "-q", "--isolated", "--line-length=32", *paths], check=True
    )
    for path in paths:
        path.write_text(_commented(path.read_text()))
    return paths


def statement_at(place):
    """The position, among the statements of its file, of the one that a place is in."""
    if place.library or not place.file:
        return place.file, place.line
    statements = [
        node for node in ast.walk(ast.parse(Path(place.file).read_text())) if isinstance(node, ast.stmt)
    ]
    return max(
        number for number, node in enumerate(statements) if node.lineno <= place.line <= node.end_lineno
    )


def _rename(tree, names):
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [names.get(name, name) for name in node.names]
    return tree


def _aliased(tree):
    imported = [
        each
        for node in ast.walk(tree)
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for each in node.names
    ]
    # `import a.b` binds a, and cannot bind another name for it.
    packages = {each.name.partition(".")[0] for each in imported if "." in each.name and not each.asname}
    names = {}
    for each in imported:
        if (name := each.asname or each.name).partition(".")[0] not in packages:
            each.asname = names.setdefault(name, f"np{len(names)}")
    return _rename(tree, names)


def _renamed(tree):
    nodes = list(ast.walk(tree))
    variables = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    variables |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    # These are also reached by their names as text.
    kept = {"self", *(node.arg for node in nodes if isinstance(node, ast.keyword))}
    kept |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    for owner in (node for node in nodes if isinstance(node, ast.ClassDef)):
        kept |= {target.id for node in owner.body for target in getattr(node, "targets", ())}
    kept |= {node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
    return _rename(
        tree, {name: f"range_size{number}" for number, name in enumerate(sorted(variables - kept))}
    )


def _commented(text):
    lines = text.splitlines()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.NEWLINE, tokenize.NL):
            lines[token.start[0] - 1] += _COMMENT
    return "\n".join(lines) + "\n"
