import random

import pytest

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import ParseError, holds, parse, show, value_of


def random_text(generator, depth):
    if depth == 0:
        return generator.choice(["a", "b", "3", "(-2)", "0", "7"])
    left, right = random_text(generator, depth - 1), random_text(generator, generator.randrange(depth))
    forms = [
        "({} + {})",
        "({} - {})",
        "({} * {})",
        "({} // {})",
        "({} % {})",
        "max({}, {})",
        "(-{} + abs({}))",
    ]
    return generator.choice(forms).format(left, right)


def python_value(text, values):
    try:
        return eval(text, {}, dict(values))
    except ZeroDivisionError:
        return None


def test_parsing_printing_and_evaluating_agree_with_python():
    generator = random.Random(1)
    for _ in range(600):
        text, values = (
            random_text(generator, 3),
            {"a": generator.randint(-9, 9), "b": generator.randint(-9, 9)},
        )

        expected = python_value(text, values)
        assert value_of(parse(text), values) == expected, text
        assert python_value(show(parse(text), limit=10_000), values) == expected, text


def test_sources_are_symbols_and_nothing_is_run():
    assert parse("2 <= L['x'].size()[0] <= 9").symbols == {"L['x'].size()[0]"}
    assert holds(parse("__import__('os').getpid() > 0"), {}) is None
    assert holds(parse("Eq(Mod(u0, 4), 0) | (u0 > 9)"), {"u0": 8}) is True
    assert value_of(parse("9 ** 9 ** 9"), {}) is None
    with pytest.raises(ParseError):
        parse("(" * 5000)


def test_a_small_dag_for_an_enormous_or_deep_tree_prints_short():
    expr = Expr.symbol("n")
    for _ in range(5000):
        expr = Expr("Max", (expr, expr))

    assert len(show(expr)) <= 160
    assert value_of(expr, {"n": 4}) == 4
