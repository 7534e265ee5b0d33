"""Guard text, as torch's Python printer or sympy writes it, read into an expression. Nothing is evaluated.

Whatever is not arithmetic, such as L['x'].size()[0], becomes a symbol named by its own text.
"""

from __future__ import annotations

import ast
import functools
import warnings

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic.operators import CONDITIONS, OPERATORS, PAIR

__all__ = ["CONDITIONS", "ParseError", "parse"]

_MAX_LENGTH = 1_000_000
_SPELLED = {
    (spelling, each.arity): each.name for each in OPERATORS.values() for spelling in each.notation.spellings
}
# How sympy writes the connectives.
_BETWEEN_CONDITIONS = {ast.BitAnd: "And", ast.BitOr: "Or", ast.BitXor: "Xor"}
_NAMES = {**dict.fromkeys(("int_oo", "oo", "inf"), Expr("Infinity")), "nan": Expr("Float", atom="nan")}


class ParseError(ValueError):
    """The text is not an expression, or is nested too deeply to read."""


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Expr:
    if len(text) > _MAX_LENGTH:
        raise ParseError(f"an expression of over {_MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _read(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ParseError(f"not an expression: {text[:80]}") from error


def _spelled(spelling: type[ast.AST] | str, operands: int) -> str:
    return _SPELLED.get((spelling, operands)) or _SPELLED.get((spelling, None), "")


def _negative(expr: Expr) -> Expr:
    if (number := expr.as_int) is not None:
        return Expr.integer(-number)
    return Expr("Mul", (Expr.integer(-1), expr))


def _binary(node: ast.BinOp) -> Expr:
    # A long sum nests to the left, so walk that side by a loop.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    result = _read(chain[-1].left)
    for link in reversed(chain):
        right = _read(link.right)
        op = "Add" if isinstance(link.op, ast.Sub) else _spelled(type(link.op), 2)
        if not op:
            return Expr.symbol(ast.unparse(node))
        if isinstance(link.op, ast.Sub):
            right = _negative(right)
        if result.op in CONDITIONS and right.op in CONDITIONS:
            op = _BETWEEN_CONDITIONS.get(type(link.op), op)
        joins = op == result.op and OPERATORS[op].arity is None and len(result.args) < 64
        result = Expr(op, (*result.args, right) if joins else (result, right))
    return result


def _call(node: ast.Call) -> Expr | None:
    match node.func:
        case ast.Attribute(value=ast.Name(id="math" | "torch" | "sympy" as module), attr=name):
            qualified = f"{module}.{name}"
        case ast.Name(id=name):
            qualified = name
        case _:
            return None
    if not node.args or node.keywords:
        return None
    groups = [arg.elts if isinstance(arg, (ast.List, ast.Tuple)) else [arg] for arg in node.args]
    if name == "Piecewise":
        return Expr(name, tuple(Expr(PAIR, tuple(map(_read, group))) for group in groups))
    args = [item for group in groups for item in group]
    op = _spelled(qualified, len(args)) or _spelled(name, len(args))
    # As a symbol, an unknown function of `math` would be taken for an integer.
    op = op or (name if name[0].isupper() else qualified if qualified.startswith("math.") else "")
    return Expr(op, tuple(map(_read, args))) if op else None


def _read(node: ast.expr) -> Expr:
    match node:
        case ast.Constant(value=bool(value)):
            return Expr(str(value))
        case ast.Constant(value=int(value)):
            return Expr.integer(value)
        case ast.Constant(value=float(value)):
            return Expr("Float", atom=repr(value))
        case ast.Constant():
            return Expr("Opaque", atom=ast.unparse(node))
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="math"), attr=name) if name in _NAMES:
            return _NAMES[name]
        case ast.BinOp():
            return _binary(node)
        case ast.UnaryOp(op=ast.USub()):
            return _negative(_read(node.operand))
        case ast.UnaryOp(op=ast.UAdd()):
            return _read(node.operand)
        case ast.UnaryOp():
            operand = _read(node.operand)
            if isinstance(node.op, ast.Invert) and operand.op not in CONDITIONS:
                return Expr("Add", (_negative(operand), Expr.integer(-1)))
            return Expr(_spelled(ast.Not, 1), (operand,))
        case ast.BoolOp():
            return Expr(_spelled(type(node.op), len(node.values)), tuple(map(_read, node.values)))
        case ast.IfExp():
            return Expr(_spelled(ast.IfExp, 3), (_read(node.test), _read(node.body), _read(node.orelse)))
        case ast.Compare() if all(_spelled(type(op), 2) for op in node.ops):
            sides = [_read(side) for side in (node.left, *node.comparators)]
            links = [Expr(_spelled(type(op), 2), (sides[i], sides[i + 1])) for i, op in enumerate(node.ops)]
            return links[0] if len(links) == 1 else Expr("And", tuple(links))
        case ast.Call() if (call := _call(node)) is not None:
            return call
    return Expr.symbol(ast.unparse(node))
