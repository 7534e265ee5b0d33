"""Conditions that have a solution in Python, although they have none over the reals or the integers."""

import contextlib
import json

import pytest

from shapediag_server.symbolic import parse
from shapediag_server.symbolic.solving import Solver, Undecided, passes
from shapediag_server.symbolic.solving.intervals import interval
from shapediag_server.symbolic.solving.smt import Smt
from tests.harness import run_cli, write

ROUNDED = """\
import torch

@torch.compile(backend="eager", dynamic=True)
def f(x):
    if round(x.shape[0] / 1000, 1) == 0.5:
        return x + 1
    return x

f(torch.ones(500))
"""


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("round(a / 1000, 1) == 0.5", {"a": 451}),
        ("0 < zuf0 and zuf0 < 1", {"zuf0": 0.5}),
        ("zf1 != int(zf1)", {"zf1": 0.5}),
        ("not zuf0 < 1 and not zuf0 >= 1", {"zuf0": float("nan")}),
        ("math.exp(a) + 1 == math.exp(a)", {"a": 40}),
        ("a / 10 + 1 - 1 != a / 10", {"a": 1}),
        ("float(a * a) != a * a", {"a": 2**27 + 1}),
        ("int(0.5 * (a * a)) != a * a // 2", {"a": 2**28 + 3}),
        ("math.floor(a * a / 3) != a * a // 3", {"a": 2**29 + 1}),
        ("(1 if a < 2 else 1.5 if a < 4 else 2) % 2 > 1", {"a": 3}),
        ("not a * math.inf <= math.inf", {"a": 0}),
        ("not math.nan <= a and not math.nan > a", {"a": 0}),
        ("0 < math.asinh(a) < 1", {"a": 1}),
    ],
)
def test_what_python_satisfies_is_never_refuted(text, point):
    condition = parse(text)
    box = dict.fromkeys(point, (-(2**48), 2**48))
    assert passes(condition, point) is True

    assert interval(condition, box) != (0, 0)
    assert Smt().solve([condition], box, seconds=0.3) is not False
    with contextlib.suppress(Undecided):
        assert Solver(0.3).find([condition], {}) is not None


@pytest.mark.parametrize("text", ["0 < math.erf(a) < 1", "pow(a, 2, 3) != a * a * a"])
def test_a_function_that_is_not_known_proves_nothing(text):
    with contextlib.suppress(Undecided):
        assert Solver().find([parse(text)], {}) is not None


@pytest.mark.parametrize(
    "text",
    ["math.ceil(a / 4) != (a + 3) // 4", "int(0.5 * float(a)) != a // 2", "round(0.5 * a) * 2 > a + 1"],
)
def test_floats_that_are_never_rounded_still_give_proofs(text):
    assert Solver().find([parse("a >= 0"), parse(text)], {}) is None


def test_a_size_rounded_to_decimals(workdir):
    accepted = [size for size in range(2, 2000) if round(size / 1000, 1) == 0.5]
    assert accepted == list(range(450, 550))
    write("rounded.py", ROUNDED)
    assert run_cli("trace", "rounded.py").returncode == 0

    (size,) = json.loads(run_cli("sizes", "--format", "json").stdout)["compiles"][0]["dimensions"]

    assert (size["min"], size["max"], size["step"], size["basis"]) == (450, 549, 1, "proved")
