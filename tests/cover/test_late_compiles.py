"""Stances, limits and compiles that come after Dynamo's. No search here runs every request."""

import inspect
from pathlib import Path

import pytest
import torch

from tests.cover import forked

pytestmark = pytest.mark.processes

TARGETS = Path(__file__).with_name("late_compiles.py")
has_own_limit = pytest.mark.skipif(
    "recompile_limit" not in inspect.signature(torch.compile).parameters, reason="this torch lacks it"
)


@pytest.fixture
def cover(apart):
    def covered(name, lengths="2..40", **options):
        """After a plan that is said to be proved, no request may reach the backend."""
        found = apart(
            forked.cover, target := f"{TARGETS}:{name}", f"length={lengths}", tries_all=False, **options
        )
        if found.verdict == "proved":
            assert apart(forked.compiling, target, forked.plan(found), forked.requests(found)) == []
        return found

    return covered


def test_each_specialization_that_a_request_selects_is_in_the_plan(cover):
    found = cover("specializing", patience=0.01)

    assert found.verdict == "proved"
    assert {5, 13} <= {each["length"] for each in forked.plan(found)}
    assert sum("compiles a specialization" in each for each in found.notes) == 2


def test_calls_that_leave_out_a_specialization_are_not_enough(cover):
    found = cover("specializing", calls=[{"length": 25}, {"length": 13}])

    assert (found.verdict, found.counterexample.values["length"]) == ("recompiles", 5)


@pytest.mark.slow
def test_a_specialization_that_cannot_be_read_is_only_checked(cover):
    found = cover("specializing_unread", "2..4000", patience=0.01)

    assert (found.verdict, "specialize_on" in found.reason) == ("checked", True)


def test_a_backward_that_one_request_compiles_is_in_the_plan(cover):
    found = cover("training_sometimes")

    assert (found.verdict, {"length": 17} in forked.plan(found)) == ("proved", True)


@pytest.mark.slow
def test_a_backend_that_compiles_when_it_is_called_is_only_checked(cover):
    found = cover("lazy_backend", "2..4000", patience=0.01)

    assert found.verdict == "checked"


def test_the_targets_own_stance_hides_no_compile(cover):
    found = cover("own_stance", "1..40")

    assert (found.verdict, len(found.graphs)) == ("proved", 3)
    assert any("force_eager" in each for each in found.notes)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["forced_backend", "delayed"])
def test_graphs_are_those_of_the_targets_stance(cover, name):
    assert cover(name).verdict == "proved"


@has_own_limit
def test_a_plan_past_a_functions_own_limit_says_so(cover):
    found = cover("low_limit", "2,3,4")

    assert (found.verdict, found.recompile_limit, len(found.calls)) == ("unknown", 3, 3)
    assert "pass recompile_limit=3 to torch.compile for _scale" in found.warm_up
    assert "config" not in found.warm_up


@has_own_limit
@pytest.mark.parametrize(("name", "lengths"), [("high_limit", "2,3,4"), ("regions", "2,3,4,5")])
def test_a_plan_within_a_functions_own_limit_is_proved(cover, name, lengths):
    found = cover(name, lengths)

    assert (found.verdict, len(found.graphs)) == ("proved", len(lengths.split(",")))
