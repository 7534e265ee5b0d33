"""Removes what a script no longer uses. Like any change, that holds only once a trial has passed."""

from __future__ import annotations

import ast

from shapediag_server.reproducers.scripts import (
    DEFINITIONS,
    IMPORTS,
    Slot,
    dotted,
    is_cause,
    loaded_names,
    slots,
)

# torch calls these.
CALLED_BY_TORCH = ("forward", "backward", "setup_context", "jvp", "vmap", "run_node", "call_function")
_RANDOM = ("rand", "randn", "randint", "randperm")
_FACTORIES = (
    *_RANDOM,
    "zeros",
    "ones",
    "full",
    "empty",
    "arange",
    "linspace",
    "logspace",
    "eye",
    "tensor",
    "eval",
    "to",
)


def remove_dead_code(tree: ast.Module) -> ast.Module:
    while _remove_once(tree):
        pass
    return tree


def is_seeding(statement: ast.AST) -> bool:
    call = getattr(statement, "value", None)
    return isinstance(call, ast.Call) and dotted(call.func) == "torch.manual_seed"


def _remove_once(tree: ast.Module) -> bool:
    every, names = list(slots(tree)), set(loaded_names(tree))
    nodes = [slot.node for slot in every]
    attributes = {each.attr for each in nodes if isinstance(each, ast.Attribute) and _is_load(each)}
    attributes |= {each.value for each in nodes if isinstance(each, ast.Constant)}  # type: ignore[misc]
    is_random = any(each in _RANDOM or str(each).istitle() for each in attributes - {"Module", "Dim"})
    has_changed = False
    for slot in every:
        if (
            isinstance(slot.node, ast.stmt)
            and (new := _instead(slot, names, attributes, is_random)) is not None
        ):
            slot.replace(*new)
            has_changed = True
    return has_changed


def _instead(slot: Slot, names: set[str], attributes: set[str], is_random: bool) -> list[ast.stmt] | None:
    """None for a statement that stays."""
    node, in_class = slot.node, isinstance(slot.parent, ast.ClassDef)
    if isinstance(node, IMPORTS):
        is_bare = getattr(node, "module", "") == "__future__"
        used = [each for each in node.names if (each.asname or each.name).partition(".")[0] in {*names, "*"}]
        if len(used) == len(node.names) or is_bare:
            return None
        node.names = used
        return [node] if used else []
    if isinstance(node, DEFINITIONS):
        if node.name == "__init__":
            return (
                [] if all(ast.unparse(each) in ("super().__init__()", "pass") for each in node.body) else None
            )
        is_used = node.name in (attributes if in_class else names) or node.name.startswith("__")
        registers = node.decorator_list and not in_class and isinstance(node, ast.FunctionDef)
        return None if is_used or registers or (in_class and node.name in CALLED_BY_TORCH) else []
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value and not in_class:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return (
            [ast.Expr(node.value)] if all(_is_unused(each, names, attributes) for each in targets) else None
        )
    if isinstance(node, ast.Pass):
        return [] if len(getattr(slot.parent, slot.field)) > 1 else None
    if isinstance(node, ast.Expr):
        is_dead = (
            not is_random if is_seeding(node) else not is_cause(node) and _only_makes_a_value(node.value)
        )
        return [] if is_dead else None
    return None


def _is_load(node: ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Load)


def _is_unused(target: ast.expr, names: set[str], attributes: set[str]) -> bool:
    if isinstance(target, ast.Tuple):
        return all(_is_unused(each, names, attributes) for each in target.elts)
    if isinstance(target, ast.Attribute):
        return dotted(target.value) == "self" and target.attr not in attributes
    return isinstance(target, ast.Name) and target.id not in names


def _only_makes_a_value(node: ast.expr) -> bool:
    """Anything that computes with sizes may be what fails, or what makes a guard."""
    if isinstance(node, ast.Call):
        name = dotted(node.func).rpartition(".")[2]
        return name in _FACTORIES or dotted(node.func) == "torch.compile" or name[:1].isupper()
    if isinstance(node, (ast.Tuple, ast.List)):
        return all(map(_only_makes_a_value, node.elts))
    if isinstance(node, ast.Subscript):
        return dotted(node.value).endswith(".shape") and _only_makes_a_value(node.value)
    if isinstance(node, ast.Attribute):
        return _only_makes_a_value(node.value)
    return isinstance(node, (ast.Name, ast.Constant, ast.Dict, ast.Lambda))
