"""Guard text, as torch's Python printer or sympy writes it, read into an expression. Nothing is evaluated.

Whatever is not arithmetic, such as L['x'].size()[0], becomes a symbol named by its own text.
"""

from __future__ import annotations

import ast
import functools
import warnings

from shapediag_proto.tracefile import Expr

_MAX_LENGTH = 1_000_000
_BINARY: dict[type[ast.AST], str] = {
    ast.Add: "Add", ast.Mult: "Mul", ast.FloorDiv: "FloorDiv", ast.Mod: "PythonMod", ast.Div: "IntTrueDiv",
    ast.Pow: "Pow", ast.LShift: "LShift", ast.RShift: "RShift", ast.BitAnd: "BitwiseFn_bitwise_and",
    ast.BitOr: "BitwiseFn_bitwise_or", ast.BitXor: "BitwiseFn_bitwise_xor",
}  # fmt: skip
_COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "Eq", ast.NotEq: "Ne", ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge",
}  # fmt: skip
_CALLS = {
    "max": "Max", "sym_max": "Max", "min": "Min", "sym_min": "Min", "abs": "Abs", "int": "TruncToInt",
    "sym_int": "TruncToInt", "trunc": "TruncToInt", "float": "ToFloat", "sym_float": "ToFloat",
    "floor": "FloorToInt", "ceil": "CeilToInt", "ceiling": "CeilToInt", "round": "RoundToInt",
    "isnan": "IsNaN", "sym_not": "Not", "sym_ite": "Where", "pow": "Pow",
    "eval_is_non_overlapping_and_dense": "IsNonOverlappingAndDenseIndicator",
}  # fmt: skip
_MATH = frozenset(
    {"sqrt", "cos", "cosh", "sin", "sinh", "tan", "tanh", "asin", "acos", "atan", "exp", "log", "log2"}
)
_NAMES = {"int_oo": "Infinity", "oo": "Infinity", "inf": "Infinity"}
CONDITIONS = frozenset({*_COMPARISONS.values(), "And", "Or", "Not", "True", "False", "IsNaN"})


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
        op = _BINARY.get(type(link.op), "Add" if isinstance(link.op, ast.Sub) else "")
        if not op:
            return Expr.symbol(ast.unparse(node))
        if isinstance(link.op, ast.Sub):
            right = _negative(right)
        if (
            isinstance(link.op, (ast.BitAnd, ast.BitOr))
            and result.op in CONDITIONS
            and right.op in CONDITIONS
        ):
            op = "And" if isinstance(link.op, ast.BitAnd) else "Or"
        joins = op == result.op and op in ("Add", "Mul", "And", "Or") and len(result.args) < 64
        result = Expr(op, (*result.args, right) if joins else (result, right))
    return result


def _call(node: ast.Call) -> Expr | None:
    function = node.func
    if isinstance(function, ast.Attribute) and getattr(function.value, "id", "") in (
        "math",
        "torch",
        "sympy",
    ):
        name = function.attr
    elif isinstance(function, ast.Name):
        name = function.id
    else:
        return None
    math_name = name.removeprefix("_sym_").removeprefix("sym_")
    op = _CALLS.get(name) or (
        f"OpaqueUnaryFn_{math_name}" if math_name in _MATH else name if name[0].isupper() else ""
    )
    if not op or not node.args or node.keywords:
        return None
    args = [
        item for arg in node.args for item in (arg.elts if isinstance(arg, (ast.List, ast.Tuple)) else [arg])
    ]
    return Expr(op, tuple(map(_read, args)))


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
            return Expr(_NAMES[name])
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
            return Expr("Not", (operand,))
        case ast.BoolOp():
            return Expr("And" if isinstance(node.op, ast.And) else "Or", tuple(map(_read, node.values)))
        case ast.IfExp():
            return Expr("Where", (_read(node.test), _read(node.body), _read(node.orelse)))
        case ast.Compare() if all(type(op) in _COMPARISONS for op in node.ops):
            sides = [_read(side) for side in (node.left, *node.comparators)]
            links = [Expr(_COMPARISONS[type(op)], (sides[i], sides[i + 1])) for i, op in enumerate(node.ops)]
            return links[0] if len(links) == 1 else Expr("And", tuple(links))
        case ast.Call() if (call := _call(node)) is not None:
            return call
    return Expr.symbol(ast.unparse(node))
