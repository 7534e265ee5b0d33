"""What is read from a change's source, and from a program's output."""

import textwrap

import pytest

from shapediag_server.experiments.files import Change
from shapediag_server.experiments.memoized import cache_names
from shapediag_server.experiments.reach import Reach
from shapediag_server.worker.experiment import texts

SOURCE = """\
import torch
@torch.compile
def f(x):
    if x.shape[0] > 9:
        raise ValueError("long")
    return x * 2
"""
PLAIN = texts.Leeway(1e-5, 8)


def reach(old, new):
    return Reach([Change("/main.py", SOURCE.encode(), SOURCE.replace(old, new).encode())])


@pytest.mark.parametrize(
    ("old", "new", "lines", "alters"),
    [
        ("x * 2", "(x  *\n 2)  # twice", [], False),
        ('"long"', '"too long"', [], False),
        ("compile", "compile(dynamic=True)", [3], False),
        ("import torch\n", "import torch\ntorch._dynamo.config.capture_scalar_outputs = True\n", [2], False),
        ("x * 2", "x + x", [6], True),
        ("> 9", "> 10", [4], True),
    ],
)
def test_only_statements_that_compute_alter_the_code(old, new, lines, alters):
    found = reach(old, new)

    assert ([each.line for each in found.new.statements], found.alters_code) == (lines, alters)


def test_a_removed_statement_must_have_run():
    assert "the removed line main.py:4 never ran" in next(
        reach('    if x.shape[0] > 9:\n        raise ValueError("long")\n', "").gaps()
    )


@pytest.mark.parametrize(
    ("body", "names"),
    [
        (
            "if n > self.length:\n    self.length, self.table = n, make(n)\nreturn self.table[:n]",
            {"length", "table"},
        ),
        ("if n not in MASKS:\n    MASKS[n] = make(n)\nreturn MASKS[n]", {"MASKS"}),
        ("if n > self.best:\n    self.best = n\nreturn n", set()),
        ("if self.mean is None:\n    self.mean = n\nelse:\n    self.mean += n\nreturn self.mean", set()),
    ],
)
def test_a_cache_is_told_from_state(body, names):
    assert cache_names([f"def forward(self, n):\n{textwrap.indent(body, '    ')}".encode()]) == names


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("loss 0.6931471824645996", "loss 0.6931471228599548"),
        ("tensor([1.2345], grad_fn=<MulBackward0>)", "tensor([ 1.2346], grad_fn=<DivBackward0>)"),
        (
            "2026-01-01 10:59:59,120 done <Net at 0x7f00aabbccdd>",
            "2026-01-01 11:00:02,431 done <Net at 0x7f11aabbcc00>",
        ),
        ("1/9\r9/9 [00:01<00:00, 8.1it/s]", "1/9\r5/9\r9/9 [00:02<00:00, 4.4it/s]"),
    ],
)
def test_rounding_and_clocks_are_no_difference(old, new):
    assert not texts.compare(old, new, None, PLAIN).difference


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("accuracy 0.5", "accuracy 0.6"),
        ("[3, 1]", "[3, 2]"),
        ("6.7e-11", "-6.7e-11"),
        ("a\nb", "a"),
        ("a\nb", "b\na"),
        ("cat", "dog"),
        ("ends at 00:00:05", "ends at 00:00:00"),
        ("clip\t0.25001", "clip 0.25002"),
        ("model:\n  depth: 2", "model:\ndepth: 2"),
        ("1\nhello\n\n2\n", "1\nhello\n2\n"),
    ],
)
def test_other_output_differs_also_when_a_second_run_is_known(old, new):
    assert texts.compare(old, new, old, PLAIN).difference


def test_only_the_words_that_a_second_run_changes_are_noise():
    old, again = "class 3 in 0.21 s", "class 3 in 1.9 s"

    assert texts.compare(old, "class 3 in 0.4 s", again, PLAIN) == texts.Compared(has_noise=True)
    assert "'class 4 in 0.4 s'" in texts.compare(old, "class 4 in 0.4 s", again, PLAIN).difference


def test_a_time_of_day_is_noise():
    assert not texts.compare("[10:59:59] ok", "[11:00:04] ok", "[11:00:09] ok", PLAIN).difference


def test_ranks_may_print_in_any_order():
    old, leeway = "rank 0: 0.25\nrank 1: 0.75", texts.Leeway(1e-5, 8, is_unordered=True)

    assert not texts.compare(old, "rank 1: 0.75\nrank 0: 0.25", None, leeway).difference
    assert texts.compare(old, "rank 1: 0.25\nrank 0: 0.75", None, leeway).difference
