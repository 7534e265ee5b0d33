"""Gives every name that a script defines a common one, by what it holds."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Collection, Iterator

from shapediag_server.reproducers.dead_code import CALLED_BY_TORCH
from shapediag_server.reproducers.scripts import DEFINITIONS, Slot, bound_names, dotted, imported, slots

_USUAL = {"self", "cls", "_", "ctx", "args", "kwargs", "training", "F", "nn", "np", "dist", *CALLED_BY_TORCH}
_POOLS = {
    "class": ("Model", "Layer", "Block", "Part"),
    "function": ("f", "g", "h"),
    "number": ("n", "m", "k"),
    "value": ("x", "y", "z", "w", "a", "b", "c", "d", "v"),
    "member": ("value",),
}
# By the last word of the function that gives the value.
_BY_CALL = {
    "compile": "compiled",
    "export": "program",
    "Dim": "dim",
    "Parameter": "weight",
    "Library": "library",
}
_BY_CALL |= dict.fromkeys(("len", "int", "item", "size", "numel", "range"), "number")
_REGISTERS = ("register_buffer", "register_parameter", "add_module")


def rename(tree: ast.Module, of_torch: Collection[str]) -> dict[str, str]:
    """Each old name with its new one. An attribute that is also `of_torch` is renamed only on `self`."""
    every = list(slots(tree))
    foreign = {name for name, _ in imported(tree)}
    aliases = [slot.node.asname for slot in every if isinstance(slot.node, ast.alias) and slot.node.asname]
    variables, members = [*aliases, *bound_names(tree)], members_of(tree)
    new = _new_names([*variables, *members], _roles(every), {*foreign, *_USUAL} - {*aliases} | _USUAL)
    parameters = {slot.node.arg for slot in every if isinstance(slot.node, ast.arg)} | {*members}
    is_foreign = {id(slot.node): _root(slot.node) in foreign for slot in every}
    for parent, _, node, _ in every:
        if isinstance(node, ast.Attribute):
            is_ours = dotted(node.value) == "self" or (node.attr not in of_torch and not is_foreign[id(node)])
            field = "attr" if node.attr in members and is_ours else ""
        elif isinstance(node, ast.keyword):
            callee = getattr(parent, "func", parent)
            is_ours = isinstance(callee, ast.Name) or getattr(callee, "attr", "") in {*members, *new.values()}
            field = "arg" if node.arg in parameters and is_ours and not is_foreign[id(callee)] else ""
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names, field = [new.get(each, each) for each in node.names], ""
        else:
            field = {ast.Name: "id", ast.arg: "arg", ast.alias: "asname"}.get(type(node), "name")
            field = "" if isinstance(node, ast.Name) and node.id not in variables else field
        if getattr(node, field, None) in new:
            setattr(node, field, new[getattr(node, field)])
    return new


def members_of(tree: ast.Module) -> list[str]:
    """The attributes that it defines."""
    foreign, found = {name for name, _ in imported(tree)}, []
    for parent, _, node, _ in slots(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and _root(node) not in foreign:
            found.append(node.attr)
        elif isinstance(parent, ast.ClassDef) and isinstance(node, ast.stmt):
            found += [node.name] if isinstance(node, DEFINITIONS) else bound_names(node)
        elif isinstance(node, ast.Call) and dotted(node.func).endswith(_REGISTERS) and node.args:
            found += [str(each.value) for each in node.args[:1] if isinstance(each, ast.Constant)]
        elif isinstance(node, ast.Call) and dotted(node.func).endswith("Namespace"):
            found += [each.arg for each in node.keywords if each.arg]
    return found


def _root(node: ast.AST) -> str:
    return dotted(node).partition(".")[0]


def _new_names(old: list[str], roles: dict[str, str], kept: set[str]) -> dict[str, str]:
    found, taken = dict[str, str](), set(kept)
    for name in dict.fromkeys(old):
        if name not in kept and not (name.startswith("__") and name.endswith("__")):
            found[name] = next(each for each in _pool(roles.get(name, "value")) if each not in taken)
            taken.add(found[name])
    return found


def _pool(role: str) -> Iterator[str]:
    names = _POOLS.get(role, (role,))
    return itertools.chain(names, (f"{names[-1]}{count}" for count in itertools.count(2)))


def _roles(every: list[Slot]) -> dict[str, str]:
    classes, found = (
        {each.node.name for each in every if isinstance(each.node, ast.ClassDef)},
        dict[str, str](),
    )
    for _, _, node, _ in every:
        if isinstance(node, DEFINITIONS):
            found[node.name] = "class" if isinstance(node, ast.ClassDef) else "function"
        elif isinstance(node, (ast.Assign, ast.For)):
            target, value = (
                (node.targets[0], node.value) if isinstance(node, ast.Assign) else (node.target, node.iter)
            )
            role = _role(value, classes, found)
            for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                is_member = isinstance(each, ast.Attribute)
                if role == "example" and (each is not target or isinstance(node, ast.For)):
                    role = ""
                found.setdefault(
                    dotted(each).rpartition(".")[2], role or ("member" if is_member else "value")
                )
    return found


def _role(value: ast.expr, classes: set[str], known: dict[str, str]) -> str:
    if isinstance(value, ast.Call):
        name = dotted(value.func)
        if isinstance(value.func, ast.Attribute) and value.func.attr in ("eval", "to"):
            return _role(value.func.value, classes, known)
        if name in classes:
            return "model"
        last = name.rpartition(".")[2]
        return _BY_CALL.get(last) or (last.lower() if "nn." in name and last[:1].isupper() else "")
    if isinstance(value, (ast.Tuple, ast.List, ast.BinOp, ast.UnaryOp)):
        parts = [each for each in ast.iter_child_nodes(value) if isinstance(each, ast.expr)]
        if parts and all(_role(each, classes, known) == "number" for each in parts):
            return "number"
        if isinstance(value, ast.Tuple):
            return "shapes" if any(isinstance(each, ast.Dict) for each in parts) else "example"
    if isinstance(value, ast.Dict) and value.keys:
        return "shapes" if "Dim" in ast.unparse(value) else ""
    is_size = dotted(value.value if isinstance(value, ast.Subscript) else value).endswith(".shape")
    is_int = isinstance(value, ast.Constant) and type(value.value) is int
    return "number" if is_size or is_int or known.get(dotted(value)) == "number" else ""
