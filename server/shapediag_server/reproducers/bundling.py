"""The program's own source as one script, for a finding that no single call's operations show."""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Collection, Sequence

from shapediag_server.experiments.files import Files, parsed
from shapediag_server.reproducers.scripts import (
    IMPORTS,
    Script,
    Slot,
    dotted,
    mark_cause,
    own_lines,
    slots,
)


def bundled(files: Files, entry: str, roots: Sequence[str], causes: Collection[tuple[str, int]]) -> Script:
    """Each module that lies in one of the `roots` stands where it was first imported."""
    return Script.of(ast.Module(_Bundle(files, roots, causes).statements(entry, is_main=True), []))


class _Bundle:
    def __init__(self, files: Files, roots: Sequence[str], causes: Collection[tuple[str, int]]) -> None:
        self._files, self._roots, self._causes = files, roots, causes
        self._added: set[str] = set()

    def statements(self, path: str, is_main: bool = False) -> list[ast.stmt]:
        if (path := os.path.realpath(path)) in self._added:
            return []
        self._added.add(path)
        tree, first, modules = parsed(self._files.read(path)), list[ast.stmt](), set[str]()
        statements = [slot for slot in slots(tree) if isinstance(slot.node, ast.stmt)]
        for slot in statements:
            mark_cause(slot.node, any((path, line) in self._causes for line in own_lines(slot.node)))
            if isinstance(slot.parent, ast.ClassDef) and isinstance(slot.node, ast.FunctionDef):
                _name_self(slot.node)
        for slot in statements:
            if isinstance(slot.node, IMPORTS):
                first += self._import(slot, path, modules)
        for slot in reversed(statements):
            if isinstance(slot.node, ast.If) and ast.unparse(slot.node.test) == "__name__ == '__main__'":
                slot.replace(*(slot.node.body if is_main else slot.node.orelse))
        for slot in slots(tree):
            if isinstance(slot.node, ast.Attribute) and dotted(slot.node.value) in modules:
                with contextlib.suppress(ValueError):
                    slot.replace(ast.Name(slot.node.attr, slot.node.ctx))
        return [*first, *tree.body]

    def _import(self, slot: Slot, path: str, modules: set[str]) -> list[ast.stmt]:
        """The source of the user's modules that it loads. It keeps the others, and notes the names of those."""
        node, source, kept, aliases = slot.node, list[ast.stmt](), [], []
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        roots = [os.path.join(os.path.dirname(path), *[os.pardir] * (level - 1))] if level else self._roots
        for alias in node.names if package != "__future__" else ():
            whole = self._find(f"{package}.{alias.name}", roots)
            holder = self._find(package, roots) if isinstance(node, ast.ImportFrom) else ""
            source += self.statements(whole or holder) if whole or holder else []
            if whole:
                modules.add(alias.asname or alias.name)
            elif not holder:
                kept.append(alias)
            elif alias.asname:
                aliases.append(
                    ast.Assign([ast.Name(alias.asname, ast.Store())], ast.Name(alias.name, ast.Load()))
                )
        node.names = kept
        slot.replace(*[node] * bool(kept), *aliases)
        return source

    def _find(self, module: str, roots: Sequence[str]) -> str:
        bases = (os.path.join(root, *module.split(".")).rstrip(os.sep) for root in roots)
        paths = (path for base in bases for path in (f"{base}.py", os.path.join(base, "__init__.py")))
        return next((path for path in paths if self._files.read(path) is not None), "")


def _name_self(method: ast.FunctionDef) -> None:
    """The passes know the instance by its usual name."""
    if method.args.args and not {"staticmethod", "classmethod"} & set(map(dotted, method.decorator_list)):
        old, method.args.args[0].arg = method.args.args[0].arg, "self"
        for node in ast.walk(method):
            if isinstance(node, ast.Name) and node.id == old:
                node.id = "self"
