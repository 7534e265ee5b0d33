"""Conditions on the sizes that a ShapesSpec declares, in the terms in which the user could add to it."""

from __future__ import annotations

from shapediag_proto.tracefile import Expr
from shapediag_server.analysis.model import places, syntax
from shapediag_server.analysis.model.shape_envs import ShapeEnv
from shapediag_server.symbolic.operators import RELATIONS

# What a ShapeVar supports, spelt as it is printed.
_WRITABLE = frozenset({"Symbol", "Integer", "Add", "Mul", "FloorDiv", "Mod", "PythonMod", *RELATIONS})


def is_declared(env: ShapeEnv, expr: Expr) -> bool:
    """Whether every unknown in it is a size or an int of a spec."""
    return bool(expr.symbols) and expr.symbols <= env.specs.keys()


def variables(env: ShapeEnv, expr: Expr) -> dict[str, str]:
    """By symbol, the variable that holds its ShapeVar, or else its name. Empty if it cannot be written."""
    found = {}
    for name in expr.symbols:
        declaration = env.symbol(name).declaration
        held = syntax.assigned_names(places.innermost(env.trace, declaration.stack))
        if declaration.how != "ShapesSpec":
            found[name] = held[0] if len(held) == 1 else declaration.name
    named = len(found) == len(expr.symbols) and all(each.isidentifier() for each in found.values())
    return found if named and all(node.op in _WRITABLE for node in expr.walk()) else {}
