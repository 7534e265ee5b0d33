"""The solver against Python's own arithmetic."""

import contextlib
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapediag_proto.tracefile import Expr
from shapediag_server.symbolic import parse
from shapediag_server.symbolic.solving import Solver, Undecided, fails, passes
from shapediag_server.symbolic.solving.intervals import narrowed, simplified
from shapediag_server.symbolic.solving.smt import Smt

FORMS = ["({} + {})", "({} - {})", "({} * {})", "({} // {})", "({} % {})", "min({}, {})", "max({}, {})",
         "abs({} - {})", "math.ceil({} / {})", "int({} / {})", "int(0.5 * float({} + {}))"]  # fmt: skip
numbers = st.recursive(
    st.sampled_from(["a", "b", "a", "b", "0", "1", "2", "3", "(-2)", "7"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)
comparisons = st.builds("{} {} {}".format, numbers, st.sampled_from(["==", "!=", "<", ">="]), numbers)
conditions = comparisons | st.builds(
    str.format, st.sampled_from(["{} or {}", "{} and {}", "not ({} and {})"]), comparisons, comparisons
)
BOX = {"a": (-4, 5), "b": (1, 6)}
POINTS = [{"a": a, "b": b} for a, b in itertools.product(range(-4, 6), range(1, 7))]


def python(text, point):
    try:
        return bool(eval(text, {"math": __import__("math")}, dict(point)))
    except ZeroDivisionError:
        return False


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(conditions)
def test_every_method_agrees_with_python(text):
    condition = parse(text)
    truth = [python(text, point) for point in POINTS]
    low, high = narrowed(condition, "a", BOX)

    assert [passes(condition, point) for point in POINTS] == truth
    assert [passes(simplified(condition, BOX), point) for point in POINTS] == truth
    assert all(low <= point["a"] <= high for point, true in zip(POINTS, truth, strict=True) if true)
    for asked, wanted in ((condition, True), (fails(condition), False)):
        answer = Smt().solve([asked], BOX, seconds=60)
        assert answer is False if wanted not in truth else python(text, answer) is wanted


def test_bounds_are_exact_where_intervals_are_not():
    facts = [parse(text) for text in ("a >= 2", "a % 7 == 3", "a % 5 == 1", "a * a < 100000")]

    assert Solver().least(Expr.symbol("a"), facts, {"a": 66})[0] == 31
    assert Solver().least(parse("-a"), facts, {"a": 66})[0] == -311


def test_with_no_time_a_proof_is_not_claimed():
    facts = [parse("a % 8 == 0"), fails(parse("a % 4 == 0"))]

    assert Solver().find(facts, {"a": 8}) is None
    with pytest.raises(Undecided):
        Solver(0).find(facts, {"a": 8})


def test_inexact_floats_are_never_reasoned_about_as_real_numbers():
    # Over the reals the two sides are equal. In floating point they differ at 90.
    facts = [parse("a >= 2"), parse("int(0.7 * float(a)) != 7 * a // 10")]

    with contextlib.suppress(Undecided):
        assert Solver().find(facts, {"a": 2}) is not None
