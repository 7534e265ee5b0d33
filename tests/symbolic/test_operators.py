"""Every entry of the table against torch's own function of that name."""

import itertools
import math
import random
from types import SimpleNamespace

import pytest
import sympy
import torch
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy import functions
from torch.utils._sympy.printers import PythonPrinter

from shapediag_proto.tracefile import Expr
from shapediag_server.probe.output.encoding import Encoder
from shapediag_server.symbolic import operators, parse, show, value_of
from shapediag_server.symbolic.operators import FAILS, OPERATORS, TABLE, negated
from shapediag_server.symbolic.solving import fails
from shapediag_server.symbolic.solving.intervals import interval
from shapediag_server.symbolic.solving.smt import Smt

ARITIES = {name: each.arity for each in TABLE for name in (each.name, *getattr(each, "aliases", ()))}
NAMES = sorted(ARITIES.keys() - {FAILS})
VALUES = [-7, -4, -3, -2, -1, 0, 1, 2, 3, 5, 6, 10]
SYMBOLS = sympy.symbols("a b c d", integer=True)
# The kinds of operand that torch gives each operator: int, float or bool. The default is ints.
KINDS = {
    **dict.fromkeys(["Add", "Mul", "Max", "Min", *operators.RELATIONS], ("ii", "ff")),
    **dict.fromkeys(["Abs", "Identity", "floor", "ceiling", "FloorToInt", "CeilToInt"], ("i", "f")),
    **dict.fromkeys(["TruncToInt", "TruncToFloat", "RoundToInt", "IsNaN"], ("f",)),
    **{name: ("f",) for name in NAMES if name.startswith("OpaqueUnaryFn_")},
    **dict.fromkeys(["FloatTrueDiv", "FloatPow"], ("ff",)),
    **dict.fromkeys(["And", "Or", "Xor"], ("bb", "bbb")),
    "RoundDecimal": ("fi",),
    "Not": ("b",),
    "Where": ("bii", "bff"),
    "ITE": ("bbb",),
    "Piecewise": ("ibi", "fbf"),
    "IsNonOverlappingAndDenseIndicator": ("ii", "iiii"),
}
# torch's guard printer refuses these.
NEVER_IN_GUARDS = {"TruncToFloat"}


def torch_s(name):
    if name == "Piecewise":
        return lambda then, test, otherwise: sympy.Piecewise((then, test), (otherwise, True))
    if name == "IsNaN":
        # torch writes this one into guards as text.
        return sympy.Function(name, eval=classmethod(lambda _, x: sympy.false if x.is_Number else None))
    return getattr(functions, name, None) or getattr(sympy, name)


def operand(kind, number):
    if kind == "f":
        return functions.ToFloat(number) * sympy.Float(0.25)
    return number > 0 if kind == "b" else number


def recorded(expr):
    """As the probe writes it and a trace reads it."""
    log = SimpleNamespace(add=lambda _, op, args=(), atom="": Expr(op, tuple(args), atom))
    return Encoder(log, id).expr(expr)


def number(value):
    if value in (sympy.true, sympy.false):
        return bool(value)
    return value if type(value) is int else int(value) if value.is_Integer else float(value)


def cases(name, count=14):
    """torch's expression on symbols, values for them, and torch's result there: None if it refuses."""
    generator, function = random.Random(name), torch_s(name)
    for kinds in KINDS.get(name, ("i" * (ARITIES[name] or 0),)):
        for sample in range(count):
            numbers = [generator.choice(VALUES) for _ in kinds]
            if sample < len(kinds):
                numbers[sample] = 0
            inputs = list(SYMBOLS[: len(kinds)])
            if name in ("Pow", "RoundDecimal"):
                inputs[1] = sympy.Integer(numbers[1] % 4)
            point = dict(zip("abcd", numbers, strict=False))
            concrete = [each.subs({s: point.get(s.name, 0) for s in SYMBOLS}) for each in inputs]
            try:
                expected = number(function(*map(operand, kinds, concrete)))
            except (ArithmeticError, AssertionError, TypeError, ValueError):
                expected = None
            if name == "ModularIndexing" and 0 in numbers[1:]:
                # torch simplifies some of these to 0, but the guard that it prints divides by zero.
                expected = None
            yield function(*map(operand, kinds, inputs)), point, expected


def ours(name, expr, point):
    """torch rewrites a few operators as it builds them, so a trace would never show their own entries."""
    if name in ("CeilDiv", "LShift", "RShift"):
        return Expr(name, tuple(map(Expr.symbol, point)))
    if name == "Not":
        return Expr(name, (parse("a > 0"),))
    return recorded(expr)


def python(text, point):
    try:
        value = eval(text, {**SYMPY_INTERP, "nan": math.nan}, dict(point))
    except (ArithmeticError, ValueError):
        return None
    return None if isinstance(value, complex) else value


@pytest.mark.parametrize("name", NAMES)
def test_an_operator_agrees_with_torch(name):
    compared = 0
    for expr, point, expected in cases(name):
        node = ours(name, expr, point)
        value = value_of(node, point)
        if expected is None:
            # torch's Mod refuses negative numbers, which Python's % in its guards accepts.
            assert value is None or name == "Mod", point
            continue
        compared += 1

        assert value == expected, point
        assert python(show(node), point) == expected, (show(node), point)
        assert value_of(parse(show(node)), point) == expected, (show(node), point)
        assert value_of(parse(str(expr)), point) == expected, (str(expr), point)
        if name not in NEVER_IN_GUARDS:
            text = PythonPrinter().doprint(expr)
            assert value_of(parse(text), point) == expected, (text, point)
        if name in OPERATORS and (result := OPERATORS[name].result):
            assert type(value) is result
    assert compared >= 3


@pytest.mark.parametrize("name", NAMES)
def test_an_interval_holds_every_value(name):
    generator = random.Random(name)
    for expr, point, _ in cases(name):
        node = ours(name, expr, point)
        box = {key: (at - generator.randint(0, 2), at + generator.randint(0, 2)) for key, at in point.items()}
        if found := interval(node, box):
            for inside in itertools.product(*(range(low, high + 1) for low, high in box.values())):
                value = value_of(node, dict(zip(box, inside, strict=True)))
                assert found[0] <= value <= found[1], (box, inside)
                assert isinstance(value, type(found[0])), (box, inside)


@pytest.mark.parametrize("name", NAMES)
def test_z3_never_refutes_what_is_so(name, smt):
    for expr, point, _ in cases(name, count=6):
        node = ours(name, expr, point)
        value = value_of(node, point)
        claim = fails(Expr("Eq", (node, node))) if value is None else Expr("Eq", (node, parse(repr(value))))

        assert smt.solve([claim], {key: (at, at) for key, at in point.items()}, 60) is not False, point


@pytest.fixture(scope="module")
def smt():
    return Smt()


def test_the_table_has_every_function_of_torch():
    defined = {
        name
        for name, each in vars(functions).items()
        if isinstance(each, type) and issubclass(each, sympy.Basic) and each.__module__ == functions.__name__
    }

    assert defined - {"MinMaxBase"} - ARITIES.keys() == set(), torch.__version__


def test_the_groups_of_operators():
    assert operators.DIVISIONS == {
        "Mod": "%", "PythonMod": "%", "FloorDiv": "//", "CleanDiv": "//", "IntTrueDiv": "/", "FloatTrueDiv": "/",
    }  # fmt: skip
    assert operators.RELATIONS == {"Eq": "==", "Ne": "!=", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}
    assert sorted(operators.INEQUALITIES) == ["Ge", "Gt", "Le", "Lt"]


@pytest.mark.parametrize(
    ("text", "opposite"),
    [("a < b", "a >= b"), ("a == b", "a != b"), ("a > b", "a <= b"), ("a > 1 or b", "not (a > 1 or b)")],
)
def test_negation(text, opposite):
    assert negated(parse(text)) is parse(opposite)
    assert negated(parse(opposite)) is parse(text)
