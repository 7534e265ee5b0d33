import subprocess
import sys

import pytest

from shapediag_proto.tracefile.trace import UNKNOWN
from shapediag_server.symbolic import parse, proofs
from shapediag_server.symbolic.proofs import Progression, Search, decide, equivalent, least, progression
from shapediag_server.symbolic.solving import fails


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn a proof into "unknown"."""
    monkeypatch.setattr(proofs, "SECONDS", 20)


def conditions(text):
    return [parse(each) for each in text.split(";") if each]


@pytest.mark.parametrize(
    ("first", "second", "given", "expected"),
    [
        ("a % b == 0", "Eq(Mod(a, b), 0)", "", True),
        ("u0 >= 2", "2 <= u0", "", True),
        ("u0 >= 2", "u0 > 1", "", True),
        ("n % 2 != 0", "n % 2 == 1", "", True),
        ("2 * (n // 2)", "n - n % 2", "", True),
        ("u0 != 0", "u0 > 0", "u0 >= 0", True),
        ("u0 != 0", "u0 > 0", "", False),
        ("n // 8 == 100", "n // 8 == 101", "", False),
        ("a > 1", "b > 1", "", False),
        ("zuf0 >= 2", "2 <= zuf0", "", True),
        ("zuf0 >= 2", "zuf0 > 1", "", False),
    ],
)
def test_equivalent(first, second, given, expected):
    assert equivalent(parse(first), parse(second), conditions(given)) is expected


def test_what_was_not_recorded_equals_nothing():
    assert not equivalent(UNKNOWN, UNKNOWN)


def test_common_questions_import_nothing_heavy():
    program = """if True:
        import sys
        from shapediag_server.symbolic import parse, proofs
        assert proofs.equivalent(parse("a % b == 0"), parse("Eq(Mod(a, b), 0)"))
        assert not proofs.equivalent(parse("a > 1"), parse("b > 1"))
        assert proofs.decide(parse("n > 0"), [parse("n >= 2")])
        assert not {"z3", "sympy", "torch"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("question", "given", "expected"),
    [
        ("n // 8 == 100", "n >= 1", None),
        ("n > 0", "n >= 1", True),
        ("n == 0", "n >= 1", False),
        ("n % 4 == 0", "n % 8 == 0", True),
        ("a < b", "a >= c; c >= b", False),
        ("2 > 1", "", True),
        ("n > 0", "n >= 1; n < 0", None),
        ("n > 0", "n >= 1; m % 4 == 1; m % 2 == 0", None),
        ("8 // n <= 8", "n >= 0", None),
        ("u0 < 9223372036854775807", "u0 >= 0", None),
        ("zuf0 >= 1", "zuf0 > 0", None),
        ("zuf0 > 0", "0 < zuf0", True),
        ("n > 0", "n >= 1; zuf0 > 0.5", True),
        ("Unheard(n) > 0", "n >= 1", None),
    ],
)
def test_decide(question, given, expected):
    assert decide(parse(question), conditions(given)) is expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("n >= 1; n // 8 == 100", Search(800, True)),
        ("n >= 2; n % 7 == 3; n % 5 == 1", Search(31, True)),
        ("m >= 3; n > 2 * m", Search(7, True)),
        ("n > 2**50", Search(2**50 + 1, True)),
        ("n % 4 == 1; n % 2 == 0", Search(None, True)),
        ("n >= 0; Unheard(n) == 1", Search(None, False)),
    ],
)
def test_least(given, expected):
    assert least("n", conditions(given)) == expected


def test_least_of_what_fails_or_has_no_bound_or_is_a_float():
    assert least("n", [parse("n >= 2"), fails(parse("8 // (n - 5) < 100"))]) == Search(5, True)
    assert not least("n", conditions("n < 0")).proved
    assert not least("n", []).proved
    assert least("zuf0", conditions("zuf0 > 0; zuf0 < 1")) == Search(None, False)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("n >= 2; n % 8 == 0", Progression(8, None, 8)),
        ("n >= 0; n % 3 == 1; n < 100", Progression(1, 97, 3)),
        ("n // 8 == 100", Progression(800, 807, 1)),
        ("n >= -5; n % 4 == 0; n % 6 == 0", Progression(0, None, 12)),
        ("n >= 2; n <= 9223372036854775806", Progression(2, 2**63 - 2, 1)),
        ("n >= 2; n != 5000", None),
        ("n >= 2; n % 8 == 0 or n == 5001", None),
        ("n >= 0; n % 8 < 2", None),
        ("n == 4", Progression(4, 4, 1)),
        ("n % 2 == 0", None),
        ("n >= 2; n < m", None),
    ],
)
def test_progression(given, expected):
    assert progression("n", conditions(given)) == expected
